"""Rewrites a jaxpr so that Tangram differentiates it as JAX would.

The plain primitives keep Tangram's rules. Any other is marked with the program that JAX gives for its derivative,
which is rewritten in turn, to one order less. JAX's rules may depend on which operands are perturbed, so that is
followed through the program as JAX follows it.
"""

import contextlib
import enum
import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core, source_info_util

from tangram._error import Error
from tangram._jax import jaxprs
from tangram._jax.jaxprs import Closed, Equation, Jaxpr, Var, avals_of, evaluate, is_inexact, pick, trace
from tangram._jax.marks import Mark, mark_p

# These keep Tangram's rules. They are sums, products and moves of elements.
PLAIN = """add add_any broadcast_in_dim complex concatenate conj conv_general_dilated convert_element_type copy cumsum
device_put div dot_general dynamic_slice dynamic_update_slice fft fmuladd gather imag integer_pow mul name neg
optimization_barrier pad real reduce_sum reduce_window_sum reshape rev scatter-add select_n slice split square squeeze
stack sub tile transpose triangular_solve unstack""".split()  # noqa: SIM905
# So do these, where JAX lowers them to one op. Its expansions have branches, which spoil derivatives.
SMOOTH = """acos acosh asin asinh atan atan2 atanh cbrt cos cosh digamma erf erf_inv erfc exp expm1 lgamma log log1p pow
rsqrt sin sinh sqrt tan tanh""".split()  # noqa: SIM905
CUSTOM = ("custom_jvp_call", "custom_vjp_call")
# The parameter that has the program of each primitive that only calls it.
CALLS = {"jit": "jaxpr", "closed_call": "call_jaxpr", "remat2": "jaxpr", "composite": "jaxpr"}


class Level(enum.IntEnum):
    CONSTANT = 0
    PERTURBED = 1  # It depends on what may be differentiated.
    TANGENT = 2  # In a rule: it is linear in the tangents.


type Levels = tuple[Level, ...]
type Later[T] = Callable[[], T]


@dataclass(frozen=True)
class Rule:
    """What JAX has for an equation. `program` is as `jaxprs.linearized` gives it, or None if nothing is perturbed."""

    primal: Closed
    program: Closed | None
    is_perturbed: tuple[bool, ...]
    refusals: dict[int, str]
    own_call: Equation | None  # Where the program has its results from a call of the same function.


def title_of(equation: Equation) -> str:
    name = equation.primitive.name
    if name not in CUSTOM:
        return f"`{name}`"
    return f"`{jaxprs.opened(equation.params['call_jaxpr']).debug_info.func_name}`"


def refuse(reason: str, x: Any) -> Any:
    return Mark("no_derivative", _identity(x), reason=reason)(x)[0]


def _identity(x: Any) -> Closed:
    return trace(lambda own: [own], [jax.typeof(x)])


def _stop(x: Any) -> Any:
    return Mark("stop_gradient", _identity(x))(x)[0]


@functools.cache
def _is_one_op(name: str, dtype: Any, count: int) -> bool:
    scalars = [jax.ShapeDtypeStruct((), dtype)] * count
    text = jax.jit(getattr(jax.lax, name)).trace(*scalars).lower(lowering_platforms=("cpu",)).as_text()
    return bool(text.count("hlo.") - text.count("mhlo.") == 1)


def _is_plain(equation: Equation) -> bool:
    name, result = equation.primitive.name, equation.outvars[0].aval
    return name in PLAIN or (name in SMOOTH and _is_one_op(name, result.dtype, len(equation.invars)))


def _summary(error: Exception) -> str:
    return " ".join(f"JAX raises {type(error).__name__}: {error}".split())[:400]


def _joined(first: Levels, second: Levels) -> Levels:
    return tuple(map(max, first, second))


def _calling(equation: Equation, function: Callable[..., list[Any]]) -> Equation:
    """In the equation's place."""
    with source_info_util.user_context(equation.source_info.traceback):
        call = Mark("call", trace(function, avals_of(equation.invars)))
    return equation.replace(primitive=mark_p, params={"mark": call})


def _scan_counts(equation: Equation) -> tuple[int, int]:
    """Of its constants, and of its carries."""
    if "ft_in" in equation.params:  # After JAX 0.10.
        constants, carries, _ = equation.params["ft_in"].unpack()
        return len(constants), len(carries)
    return equation.params["num_consts"], equation.params["num_carry"]


class Rewriter:
    """Each step gives its results' levels at once, and its program later: a loop is tried at several levels."""

    def __init__(self) -> None:
        self._memory: dict[Hashable, tuple[Any, Any]] = {}

    def rewrite(self, program: Closed | Jaxpr, levels: Sequence[Level], order: int) -> Closed | Jaxpr:
        return self._program(program, tuple(levels), order)[1]()

    def _once[T](self, key: Hashable, owner: object, make: Callable[[], T]) -> T:
        """`owner` is kept alive, since the key may have its address."""
        if key not in self._memory:
            self._memory[key] = make(), owner
        result: T = self._memory[key][0]
        return result

    def _program(self, program: Closed | Jaxpr, levels: Levels, order: int) -> tuple[Levels, Later[Closed | Jaxpr]]:
        jaxpr = jaxprs.opened(program)

        def follow() -> tuple[Levels, Later[Closed | Jaxpr]]:
            known = dict(zip(jaxpr.invars, levels, strict=True))

            def levels_of(atoms: list[Var]) -> Levels:
                return tuple(Level.CONSTANT if isinstance(x, core.Literal) else known.get(x, Level(0)) for x in atoms)

            steps = []
            for equation in jaxpr.eqns:
                results, step = self._equation(equation, levels_of(equation.invars), order)
                known.update(
                    (y, level) for y, level in zip(equation.outvars, results, strict=True) if is_inexact(y.aval)
                )
                steps.append(step)

            @functools.cache
            def finish() -> Closed | Jaxpr:
                rewritten = jaxpr.replace(eqns=[step() for step in steps])
                return rewritten if program is jaxpr else core.ClosedJaxpr(rewritten, program.consts)

            return levels_of(jaxpr.outvars), finish

        return self._once((id(program), levels, order), program, follow)

    def _equation(self, equation: Equation, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        name, highest = equation.primitive.name, max(levels, default=Level.CONSTANT)
        alike = (highest,) * len(equation.outvars)
        if name == "tangram_call":
            return self._call(equation, equation.params["program"].closed, levels, order)
        if highest and not all(isinstance(x.aval, jax.core.ShapedArray) for x in (*equation.invars, *equation.outvars)):
            place = source_info_util.summarize(equation.source_info)
            raise Error(f"{place}: the rules of {title_of(equation)}, on a jax.Ref, cannot be kept", "unsupported")
        if not highest or not any(is_inexact(y.aval) for y in equation.outvars) or _is_plain(equation):
            return alike, lambda: equation
        if name in CALLS:
            return self._call(equation, equation.params[CALLS[name]], levels, order)
        if name in ("scan", "while", "cond"):
            return {"scan": self._scan, "while": self._while, "cond": self._cond}[name](equation, levels, order)
        if highest == Level.TANGENT:
            return alike, lambda: self._linear(equation, levels, order)
        if name == "stop_gradient":
            return (Level.CONSTANT,), lambda: _calling(equation, lambda x: [_stop(x)])
        if order == 0:
            return alike, lambda: self._beyond_order(equation, levels)
        return self._with_rule(equation, levels, order)

    def _call(self, equation: Equation, callee: Any, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        results, body = self._program(callee, levels, order)

        def finish() -> Equation:
            closed = body() if hasattr(callee, "consts") else core.ClosedJaxpr(body(), ())
            mark = Mark("checkpoint" if equation.primitive.name == "remat2" else "call", closed)
            same = self._once((id(closed), mark.kind), closed, lambda: mark)
            return equation.replace(primitive=mark_p, params={"mark": same})

        return results, finish

    def _loop(self, body: Closed, levels: Levels, first: int, count: int, order: int) -> tuple[Levels, Later[Closed]]:
        """The `count` carries start at `first`."""
        while True:
            results, finish = self._program(body, levels, order)
            carries = _joined(levels[first : first + count], results[:count])
            if carries == levels[first : first + count]:
                return carries + results[count:], finish
            levels = levels[:first] + carries + levels[first + count :]

    def _scan(self, equation: Equation, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        results, body = self._loop(equation.params["jaxpr"], levels, *_scan_counts(equation), order)
        return results, lambda: equation.replace(params=equation.params | {"jaxpr": body()})

    def _while(self, equation: Equation, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        given = equation.params
        own = levels[given["cond_nconsts"] :]
        results, body = self._loop(given["body_jaxpr"], own, given["body_nconsts"], len(equation.outvars), order)
        return results, lambda: equation.replace(params=given | {"body_jaxpr": body()})

    def _cond(self, equation: Equation, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        each = [self._program(branch, levels[1:], order) for branch in equation.params["branches"]]
        results = functools.reduce(_joined, (own for own, _ in each))
        return results, lambda: equation.replace(params=equation.params | {"branches": tuple(b() for _, b in each)})

    def _beyond_order(self, equation: Equation, levels: Levels) -> Equation:
        reason = f"from_jax has kept the rule of {title_of(equation)} only to a lower order; give it a higher `order`"

        def function(*operands: Any) -> list[Any]:
            marked = [refuse(reason, x) if level else x for x, level in zip(operands, levels, strict=True)]
            return evaluate(jaxprs.alone(equation), *marked)

        return _calling(equation, function)

    def _rule_for(self, equation: Equation, levels: Levels) -> Rule:
        """A rule may raise for some of its operands, and serve the others."""
        primal = jaxprs.alone(equation)
        refusals: dict[int, str] = {}

        def flags(positions: list[int]) -> tuple[bool, ...]:
            return tuple(i in positions for i in range(len(levels)))

        def attempt(positions: list[int], may_split: bool) -> tuple[Closed | None, list[int]]:
            try:
                program = jaxprs.linearized(primal, flags(positions)) if positions else None
                if program and jaxprs.has_tracers(program):
                    raise TypeError("the rule has captured a value of a trace that has ended")
                return program, positions
            except Exception as error:
                if len(positions) == 1 or not may_split:
                    refusals.update(dict.fromkeys(positions, f"for {title_of(equation)}, {_summary(error)}"))
                    return None, []
            half = len(positions) // 2
            return attempt(attempt(positions[:half], True)[1] + attempt(positions[half:], True)[1], False)

        program, accepted = attempt([i for i, level in enumerate(levels) if level], True)
        own_call = program and _own_call(program, equation, primal, flags(accepted))
        return Rule(primal, program, flags(accepted), refusals, own_call)

    def _with_rule(self, equation: Equation, levels: Levels, order: int) -> tuple[Levels, Later[Equation]]:
        operands = ((x.aval, np.asarray(getattr(x, "val", ())).tobytes()) for x in equation.invars)
        key: Hashable = (equation.primitive, *equation.params.items(), *operands, levels)
        try:
            hash(key)
        except TypeError:
            key = id(equation), levels
        with source_info_util.user_context(equation.source_info.traceback):
            rule = self._once(key, equation, lambda: self._rule_for(equation, levels))
        has_tangent = [is_inexact(y.aval) for y in equation.outvars]
        results = [bool(rule.refusals)] * len(has_tangent)
        if rule.program and not rule.refusals:
            jaxpr = rule.program.jaxpr
            # An output that JAX knows to be zero comes from no tangent.
            reached = jaxprs.dependents(jaxpr.eqns, jaxpr.invars[len(levels) :])
            tangents = [not isinstance(dy, core.Literal) and dy in reached for dy in jaxpr.outvars[len(results) :]]
            results = jaxprs.replaced(results, has_tangent, tangents)

        def finish() -> Equation:
            def make() -> Equation:
                return _calling(equation, functools.partial(self._apply, equation, rule, levels, results, order))

            marked = self._once((key, order), equation, make)
            return equation.replace(primitive=mark_p, params=marked.params)

        return tuple(Level(flag) for flag in results), finish

    def _apply(
        self, equation: Equation, rule: Rule, levels: Levels, results: list[bool], order: int, *given: Any
    ) -> list[Any]:
        primal = rule.primal
        if not any(results):
            return evaluate(primal, *(_stop(x) if level else x for x, level in zip(given, levels, strict=True)))
        operands = [refuse(rule.refusals[i], x) if i in rule.refusals else x for i, x in enumerate(given)]
        if not rule.program:
            return evaluate(primal, *operands)
        inputs = levels + tuple(map(Level, results)) + (Level.TANGENT,) * sum(rule.is_perturbed)
        inner = self.rewrite(_given_results(rule.program, rule.own_call, equation), inputs, order - 1)
        known, has_tangent = len(levels) + len(results), [is_inexact(aval) for aval in primal.out_avals]

        def whole(*own: Any) -> list[Any]:
            tangents = evaluate(inner, *own[:known], *pick(own[known:], rule.is_perturbed))
            # Tangram learns from a rule which operands matter, and a refusal has to matter.
            for i in rule.refusals:
                nothing = jnp.where(False, own[known + i], 0).sum().real
                tangents = [dy + nothing.astype(dy.dtype) for dy in tangents]
            return jaxprs.replaced(own[len(levels) : known], has_tangent, tangents)

        program = trace(whole, [*primal.in_avals, *primal.out_avals, *primal.in_avals])
        attributes = {"rule": program, "title": title_of(equation)}
        # Under differentiation, JAX takes the results from the rule too. Its own rules give what the primitive does.
        if equation.primitive.name in CUSTOM and not rule.own_call:
            jaxpr = rule.program.jaxpr
            values = jaxprs.rebuilt(
                rule.program, jaxpr.eqns, jaxpr.invars[: len(levels)], jaxpr.outvars[: len(results)]
            )
            attributes["primal"] = self.rewrite(values, levels, order - 1)
        return Mark("custom_jvp", primal, **attributes)(*operands)

    def _linear(self, equation: Equation, levels: Levels, order: int) -> Equation:
        """An equation on tangents, with JAX's transpose. Only that shows that it is linear."""
        is_linear = [level == Level.TANGENT for level in levels]
        others = [not flag for flag in is_linear]
        has_tangent = [is_inexact(y.aval) for y in equation.outvars]
        linear = jaxprs.alone(equation)
        is_reverse_only = equation.primitive.name == "custom_lin"
        count, seeds = sum(is_linear), sum(has_tangent)
        title = "a custom_vjp" if is_reverse_only else title_of(equation)

        def forward(*own: Any) -> list[Any]:
            if is_reverse_only:
                return [jnp.zeros(aval.shape, aval.dtype) for aval in pick(linear.out_avals, has_tangent)]
            inner = self.rewrite(linear, [min(level, Level.PERTURBED) for level in levels], order)
            return pick(evaluate(inner, *jaxprs.merge(is_linear, own[:count], own[count:])), has_tangent)

        def function(*operands: Any) -> list[Any]:
            ordered = pick(operands, is_linear) + pick(operands, others)
            attributes: dict[str, Any] = {"inputs": count, "title": title, "reverse_only": int(is_reverse_only)}
            try:
                transpose = jaxprs.transposed(linear, is_linear)
            except Exception as error:
                attributes["reason"] = _summary(error)
            else:
                inner = self.rewrite(transpose, (Level.PERTURBED,) * seeds + tuple(pick(levels, others)), order)

                # JAX's transpose is bilinear, and Tangram's the adjoint.
                def adjoint(*own: Any) -> list[Any]:
                    return [x.conj() for x in evaluate(inner, *(y.conj() for y in own[:seeds]), *own[seeds:])]

                attributes["transpose"] = trace(adjoint, transpose.in_avals)
            tangents = Mark("linear_map", trace(forward, map(jax.typeof, ordered)), **attributes)(*ordered)
            if all(has_tangent):
                return tangents
            rest = [jnp.zeros(y.shape, y.dtype) for y in linear.out_avals] if is_reverse_only else None
            at_zero = jaxprs.replaced(operands, is_linear, map(jnp.zeros_like, ordered[:count]))
            return jaxprs.replaced(rest or evaluate(linear, *at_zero), has_tangent, tangents)

        return _calling(equation, function)


def _own_call(rule: Closed, equation: Equation, primal: Closed, is_perturbed: Sequence[bool]) -> Equation | None:
    """Functions may share a name, so the call has to have the same program, and the same rule."""
    jaxpr = rule.jaxpr
    ends = list(map(id, jaxpr.invars[: len(equation.invars)] + jaxpr.outvars[: len(equation.outvars)]))
    for call in jaxpr.eqns:
        # A literal operand has become one of the rule's too.
        own = [
            id(x) if not isinstance(x, core.Literal) else end
            for x, end in zip((*call.invars, *call.outvars), ends, strict=False)
        ]
        if call.primitive is not equation.primitive or len(call.invars) + len(call.outvars) != len(ends) or own != ends:
            continue
        again = jaxprs.alone(call)
        with contextlib.suppress(Exception):  # Its rule may raise, and is then another.
            if jaxprs.are_alike(again, primal) and jaxprs.are_alike(jaxprs.linearized(again, is_perturbed), rule):
                return call
    return None


def _given_results(rule: Closed, own_call: Equation | None, equation: Equation) -> Closed:
    """(x…, y…, dx…) -> (dy…). If the rule calls the function again, y stands for that, and so has every order."""
    jaxpr, inputs = rule.jaxpr, len(equation.invars)
    y = own_call.outvars if own_call else [core.Var(result.aval) for result in equation.outvars]
    equations = [other for other in jaxpr.eqns if other is not own_call]
    return jaxprs.rebuilt(
        rule, equations, [*jaxpr.invars[:inputs], *y, *jaxpr.invars[inputs:]], jaxpr.outvars[len(y) :]
    )
