import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import Operand, Tensor, apply, as_tensor, computing_type, fail_if, is_inexact, where


def pointwise(names: str, function: Callable[..., Tensor]) -> None:
    """Its operands are converted to the type of its result, or the one in which that is computed."""

    @translates(names)
    def _(out: Any, *operands: Operand, **options: Any) -> Tensor:
        return function(*(as_tensor(x, computing_type(out.dtype)) for x in operands), **options)


def promoted(*operands: Operand) -> list[Tensor]:
    models = [torch.empty([0] * min(x.ndim, 1), dtype=x.dtype) if isinstance(x, Tensor) else x for x in operands]
    return [as_tensor(x, torch.result_type(*models)) for x in operands]


def native(function: Callable[..., Any], *leading: Any) -> Callable[..., Tensor]:
    return lambda *operands: Tensor(function(*leading, *(x.value for x in operands)))


def on_floats(name: str) -> Callable[[Tensor], Tensor]:
    return lambda x: apply(name, x) if is_inexact(x.dtype) else x


def is_nan(x: Tensor) -> Tensor:
    return x.ne(x)


def add(a: Tensor, b: Tensor, alpha: Operand = 1) -> Tensor:
    if not isinstance(alpha, Tensor) and alpha == 1:
        return a | b if a.dtype == torch.bool else a + b
    return add(a, multiply(b, as_tensor(alpha, b.dtype)))


def subtract(a: Tensor, b: Tensor, alpha: Operand = 1) -> Tensor:
    return a - b if not isinstance(alpha, Tensor) and alpha == 1 else a - b * alpha


def multiply(a: Tensor, b: Tensor) -> Tensor:
    return a & b if a.dtype == torch.bool else a * b


def truncate(x: Tensor) -> Tensor:
    return where(x < 0, apply("ceil", x), apply("floor", x)) if is_inexact(x.dtype) else x


def fmod(a: Tensor, b: Tensor) -> Tensor:
    if not is_inexact(a.dtype):
        fail_if(b.eq(0), "an integer is divided by zero")
    return apply("rem", a, b)


def _has_other_sign(rest: Tensor, divisor: Tensor) -> Tensor:
    return rest.ne(0) & (rest < 0).ne(divisor < 0)


def remainder(a: Tensor, b: Tensor) -> Tensor:
    rest = fmod(a, b)
    return where(_has_other_sign(rest, b), rest + b, rest)


def divide(a: Tensor, b: Tensor, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return a / b
    rest = fmod(a, b)
    if rounding_mode == "trunc":
        return truncate(a / b)
    # The floor of a rounded quotient could be one too large.
    whole = on_floats("round")((a - rest) / b) - _has_other_sign(rest, b)
    return where(b.eq(0), a / b, whole) if is_inexact(a.dtype) else whole


def sign(x: Tensor) -> Tensor:
    if x.dtype.is_complex:
        return Tensor(_native.sign(x.value))
    return x if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0)


def copysign(size: Tensor, model: Tensor) -> Tensor:
    return where(Tensor(_native.sign_bit(model.value)), -abs(size), abs(size))


def zeta(s: Tensor, q: Tensor) -> Tensor:
    shape = torch.broadcast_shapes(s.shape, q.shape)
    return Tensor(_native.zeta(s.expand(shape).value, q.expand(shape).value))


def bessel_i(order: int, x: Tensor) -> Tensor:
    wide = x.to(torch.float64)
    return Tensor(_native.scaled_bessel_i(order, wide.value)) * apply("exp", abs(wide))


def _gelu_argument(x: Tensor) -> Tensor:
    return (x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)


def gelu(x: Tensor, approximate: str = "none") -> Tensor:
    inner = apply("tanh", _gelu_argument(x)) if approximate == "tanh" else apply("erf", x * math.sqrt(0.5))
    return x * 0.5 * (inner + 1)


SAME = (
    "acos acosh asin asinh atan atan2 atanh cos cosh erf erfc exp expm1 hypot lgamma log log1p neg rsqrt sin sinh sqrt"
)
RENAMED = {"maximum": "max", "minimum": "min", "nextafter": "next_after", "bitwise_not": "not"}
RENAMED |= {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
for name, own in ({name: name for name in f"{SAME} tan tanh".split()} | RENAMED).items():
    pointwise(f"{name} prims.{name}", partial(apply, own))
for name in ("ceil", "floor"):
    pointwise(f"{name} prims.{name}", on_floats(name))
pointwise("round.default prims.round", on_floats("round"))
pointwise("trunc prims.trunc", truncate)
pointwise("add prims.add", add)
pointwise("sub prims.sub", subtract)
pointwise("rsub", lambda a, b, alpha=1: subtract(b, a, alpha))
pointwise("mul prims.mul", multiply)
pointwise("div", divide)
pointwise("prims.div", lambda a, b: a / b)
pointwise("floor_divide", lambda a, b: divide(a, b, "floor"))
pointwise("fmod prims.fmod", fmod)
pointwise("remainder prims.remainder", remainder)
pointwise("reciprocal prims.reciprocal", lambda x: 1 / x)
pointwise("sign sgn prims.sign", sign)
pointwise("copysign", copysign)
pointwise("fmax prims.fmax", lambda a, b: where(is_nan(b) | (a > b), a, b))
pointwise("fmin prims.fmin", lambda a, b: where(is_nan(b) | (a < b), a, b))
pointwise("bitwise_left_shift prims.shift_left", partial(apply, "shift_left"))
pointwise("bitwise_right_shift prims.shift_right_arithmetic", partial(apply, "shift_right"))
pointwise("exp2 prims.exp2", lambda x: apply("pow", 2, x))
pointwise("log2 prims.log2", lambda x: apply("log", x.to(torch.promote_types(x.dtype, torch.float64))) / math.log(2))
pointwise("log10 prims.log10", lambda x: apply("log", x.to(torch.promote_types(x.dtype, torch.float64))) / math.log(10))
pointwise("erfinv prims.erf_inv", partial(apply, "erf_inv"))
pointwise("digamma prims.digamma", native(_native.polygamma, 0))
pointwise("special_zeta prims.zeta", zeta)
pointwise("special_i0e prims.bessel_i0e", native(_native.scaled_bessel_i, 0))
pointwise("special_i1e prims.bessel_i1e", native(_native.scaled_bessel_i, 1))
pointwise("i0 special_modified_bessel_i0 prims.bessel_i0", partial(bessel_i, 0))
pointwise("special_i1 special_modified_bessel_i1 prims.bessel_i1", partial(bessel_i, 1))
pointwise("_conj _conj_physical conj_physical prims.conj prims.conj_physical", Tensor.conj)
pointwise("_neg_view", Tensor.__neg__)
pointwise("sigmoid", lambda x: 1 / (1 + apply("exp", -x)) if x.dtype.is_complex else apply("logistic", x))
pointwise("relu", lambda x: apply("max", x, 0))
pointwise("gelu", gelu)
pointwise("threshold_backward", lambda slope, x, threshold: where(x <= threshold, 0, slope))
pointwise("clamp_min", partial(apply, "max"))
pointwise("clamp_max", partial(apply, "min"))
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    translates(f"{name} prims.{name}")(lambda _, a, b, name=name: apply(name, *promoted(a, b)))
for name in ("and", "or", "xor"):
    pointwise(f"logical_{name}", partial(apply, name))
pointwise("logical_not", Tensor.__invert__)
translates("abs prims.abs")(lambda _, x: abs(x) if x.dtype.is_signed else x)
translates("isnan")(lambda _, x: is_nan(x))
translates("prims.isfinite")(lambda _, x: (x - x).eq(0))
translates("signbit prims.signbit")(lambda _, x: native(_native.sign_bit)(x) if x.dtype.is_floating_point else x < 0)
translates("prims.real")(lambda _, x: x.real)
translates("prims.imag")(lambda _, x: x.imag)
translates("complex")(lambda _, real, imag: apply("complex", real, imag))
translates("polygamma")(lambda out, n, x: native(_native.polygamma, n)(x.to(computing_type(out.dtype))))


@translates("angle")
def angle(out: Any, x: Tensor) -> Tensor:
    if x.dtype.is_complex:
        return apply("atan2", x.imag, x.real)
    return where(is_nan(x), math.nan, (x < 0).to(out.dtype) * math.pi)


@translates("pow prims.pow")
def power(out: Any, base: Operand, exponent: Operand) -> Tensor:
    x = as_tensor(base, computing_type(out.dtype))
    if not isinstance(exponent, Tensor) and exponent in (1, 2, 3):
        return x if exponent == 1 else multiply(x, x) if exponent == 2 else multiply(multiply(x, x), x)
    if not isinstance(exponent, Tensor) and exponent in (0.5, -0.5):
        return apply("sqrt" if exponent == 0.5 else "rsqrt", x)
    return apply("pow", x, exponent)


@translates("where.self prims.where")
def select(out: Any, condition: Tensor, a: Operand, b: Operand) -> Tensor:
    return where(condition.to(torch.bool), as_tensor(a, out.dtype), b)


@translates("clamp")
def clamp(out: Any, x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    raised = x.to(out.dtype) if min is None else apply("max", x.to(out.dtype), min)
    return raised if max is None else apply("min", raised, max)


@translates("gelu_backward")
def gelu_backward(_: Any, slope: Tensor, x: Tensor, approximate: str = "none") -> Tensor:
    x = x.widened()
    if approximate == "none":
        density = apply("exp", x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
        return ((apply("erf", x * math.sqrt(0.5)) + 1) * 0.5 + x * density) * slope
    tanh = apply("tanh", _gelu_argument(x))
    inner = (x * x * (3 * 0.044715) + 1) * math.sqrt(2 / math.pi)
    return (tanh + 1 + x * (1 - tanh * tanh) * inner) * 0.5 * slope


@translates("_assert_async")
def assert_true(_: Any, condition: Tensor, assert_msg: str = "an assertion fails") -> None:
    fail_if(condition.eq(0), assert_msg)


# The fakes have been through them.
translates("_assert_tensor_metadata _assert_scalar sym_constrain_range_for_size")(lambda *_, **__: None)
