"""A jaxpr that Tangram compiles, and the primitive that calls it under JAX's transforms."""

import functools
import hashlib
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import core
from jax.interpreters import ad, batching, mlir

from tangram import _native
from tangram._error import Error
from tangram._jax import jaxprs
from tangram._jax.jaxprs import Aval, Closed, evaluate, pick, trace
from tangram._jax.lowering import is_for_tangram, read, stablehlo_of
from tangram._target import Target

# A larger constant is an operand of the call, which spares the compiler a copy of it as text.
LARGEST_CONSTANT_BYTES = 1 << 20

call_p = core.Primitive("tangram_call")
call_p.multiple_results = True

# Programs that are alike share their code, since XLA finds it by the key alone.
_code_by_key: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


@functools.cache
def _register_with_xla() -> None:
    jax.devices("cpu")  # Until XLA has started, JAX keeps these for later, and then takes them in the wrong order.
    jax.ffi.register_ffi_type("tangram_call", _native.xla_state, platform="cpu")
    jax.ffi.register_ffi_target("tangram_call", _native.xla_handlers, platform="cpu")


class Program:
    """Its arguments and results are plain arrays. `Staged` sees to the rest."""

    def __init__(self, closed: Closed, target: Target, name: str) -> None:
        self.closed, self.target, self.name = closed, target, name
        self._derived: dict[Hashable, Any] = {}

    def __call__(self, *arrays: Any) -> list[Any]:
        # JAX's caches hold a parameter weakly only if it can be called.
        return list(call_p.bind(*arrays, program=self))

    def __repr__(self) -> str:
        return self.name

    @functools.cached_property
    def code(self) -> tuple[str, Any]:
        """With the key by which XLA's handler finds it."""
        with jax.core.eval_context():
            text = stablehlo_of(lambda *x: evaluate(self.closed, *x), self.closed.in_avals)
        key = hashlib.sha256(f"{self.target} {text}".encode()).hexdigest()
        _register_with_xla()
        code = _code_by_key.get(key)
        if code is None:
            code = _code_by_key.setdefault(key, _native.compile(read(text, self.name), self.target.native(), []))
            _native.register_for_xla(key, code)
        return key, code

    def derived[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = make()
        result: T = self._derived[key]
        return result

    def stage(self, closed: Closed) -> "Staged":
        return Staged(closed, self.target, self.name)


def _is_key(aval: Aval) -> bool:
    return bool(jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key))


def _is_plain(aval: Aval) -> bool:
    return not _is_key(aval) and aval.dtype != jax.dtypes.float0


def _unwrap(x: Any, aval: Aval) -> Any:
    if _is_key(aval):
        return jax.random.key_data(x)
    return x if _is_plain(aval) else np.False_


def _wrap(x: Any, aval: Aval) -> Any:
    if _is_key(aval):
        return jax.random.wrap_key_data(x, dtype=aval.dtype)
    return x if _is_plain(aval) else np.zeros(aval.shape, aval.dtype)


class Staged:
    """Any jaxpr as a `Program`: keys cross as their bits, and large or traced constants as first arguments."""

    def __init__(self, closed: Closed, target: Target, name: str) -> None:
        jaxprs.require_pure(closed, name)
        self.in_avals, self.out_avals = closed.in_avals, closed.out_avals
        is_passed = [
            isinstance(x, jax.core.Tracer) or x.size * x.dtype.itemsize > LARGEST_CONSTANT_BYTES for x in closed.consts
        ]
        passed = pick(jaxprs.avals_of(closed.jaxpr.constvars), is_passed)
        self.constants = list(map(_unwrap, pick(closed.consts, is_passed), passed))
        if passed or not all(map(_is_plain, (*self.in_avals, *self.out_avals))):
            avals, whole = [*passed, *self.in_avals], closed

            def plain(*arrays: Any) -> list[Any]:
                wrapped = list(map(_wrap, arrays, avals))
                constants = jaxprs.replaced(whole.consts, is_passed, wrapped)
                results = jax.core.eval_jaxpr(whole.jaxpr, constants, *wrapped[len(passed) :])
                return list(map(_unwrap, results, self.out_avals))

            closed = trace(plain, trace(lambda *x: list(map(_unwrap, x, avals)), avals).out_avals)
        self.program = Program(closed, target, name)

    def __call__(self, *arguments: Any) -> list[Any]:
        arrays = map(_unwrap, arguments, self.in_avals)
        return list(map(_wrap, self.program(*self.constants, *arrays), self.out_avals))


def _run(*arguments: Any, program: Program) -> Any:
    with jax.disable_jit(False):
        return program.derived("call", lambda: jax.jit(program.__call__))(*arguments)


def _lower(context: Any, *operands: Any, program: Program) -> Any:
    if is_for_tangram.get():
        return mlir.lower_fun(functools.partial(evaluate, program.closed))(context, *operands)
    if tuple(context.module_context.platforms) != ("cpu",):
        raise Error(
            "tangram.jit takes arrays on the CPU\nhelp: use jax.default_device, or JAX_PLATFORMS=cpu", "unsupported"
        )
    key, code = program.code
    context.module_context.add_keepalive(code)
    return jax.ffi.ffi_lowering("tangram_call")(context, *operands, key=key)


def _split(program: Program, is_perturbed: tuple[bool, ...]) -> tuple[Staged, Staged, list[int]]:
    """The primal with its residuals, and the linear part, which takes some of the arguments and then those."""
    both = jaxprs.linearized(program.closed, is_perturbed)
    jaxpr, count = both.jaxpr, len(program.closed.out_avals)
    x, dx = jaxpr.invars[: len(is_perturbed)], jaxpr.invars[len(is_perturbed) :]
    tangents = jaxprs.dependents(jaxpr.eqns, dx)
    linear = [eqn for eqn in jaxpr.eqns if not tangents.isdisjoint(jaxprs.variables(eqn.invars))]
    primal = [eqn for eqn in jaxpr.eqns if tangents.isdisjoint(jaxprs.variables(eqn.invars))]
    used = set(jaxprs.variables([*(atom for eqn in linear for atom in eqn.invars), *jaxpr.outvars[count:]]))
    residuals = [var for eqn in primal for var in eqn.outvars if var in used]
    reused = [i for i, var in enumerate(x) if var in used]
    return (
        program.stage(jaxprs.rebuilt(both, primal, x, [*jaxpr.outvars[:count], *residuals])),
        program.stage(jaxprs.rebuilt(both, linear, [*(x[i] for i in reused), *residuals, *dx], jaxpr.outvars[count:])),
        reused,
    )


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, program: Program) -> tuple[list[Any], list[Any]]:
    avals = program.closed.out_avals
    is_perturbed = tuple(type(dx) is not ad.Zero and dx.dtype != jax.dtypes.float0 for dx in tangents)
    primal, linear, reused = program.derived(("jvp", is_perturbed), lambda: _split(program, is_perturbed))
    outputs = primal(*primals)
    slopes = linear(*(primals[i] for i in reused), *outputs[len(avals) :], *pick(tangents, is_perturbed))
    zeros = [ad.Zero(aval.to_tangent_aval()) for aval in avals]
    return outputs[: len(avals)], jaxprs.replaced(zeros, map(jaxprs.is_inexact, avals), slopes)


def _transpose(cotangents: Sequence[Any], *operands: Any, program: Program) -> list[Any]:
    closed = program.closed
    is_linear = tuple(map(ad.is_undefined_primal, operands))
    is_seeded = tuple(
        type(ct) is not ad.Zero and jaxprs.is_inexact(y) for ct, y in zip(cotangents, closed.out_avals, strict=True)
    )

    def make() -> Staged:
        seeded = jaxprs.rebuilt(closed, closed.jaxpr.eqns, closed.jaxpr.invars, pick(closed.jaxpr.outvars, is_seeded))
        return program.stage(jaxprs.transposed(seeded, is_linear))

    pull_back = program.derived(("transpose", is_linear, is_seeded), make)
    slopes = pull_back(*pick(cotangents, is_seeded), *pick(operands, (not flag for flag in is_linear)))
    return jaxprs.replaced([None] * len(operands), is_linear, slopes)


def _batch(axis: Any, operands: Sequence[Any], axes: Sequence[int | None], *, program: Program) -> tuple[Any, Any]:
    count = len(program.closed.out_avals)
    if all(own is None for own in axes) and not program.closed.effects:
        return program(*operands), [None] * count

    def make() -> Staged:
        function = functools.partial(evaluate, program.closed)
        mapped = jax.vmap(function, tuple(axes), axis_size=axis.size, axis_name=axis.name)
        return program.stage(trace(mapped, map(jax.typeof, operands)))

    return program.derived(("batch", tuple(axes), axis.size, axis.name), make)(*operands), [0] * count


call_p.def_impl(_run)
call_p.def_abstract_eval(lambda *_, program: program.closed.out_avals)
mlir.register_lowering(call_p, _lower)
ad.primitive_jvps[call_p] = _jvp
ad.primitive_transposes[call_p] = _transpose
batching.fancy_primitive_batchers[call_p] = _batch
