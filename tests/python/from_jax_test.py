"""Graphs that keep JAX's rules: their derivatives are held against JAX's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend import core
from jax.interpreters import ad, mlir
from jax.scipy import special
from jax.scipy.sparse.linalg import cg

import tangram

X = np.array([0.0, 1.0, -2.0, 1.0])
SPD = np.eye(4) * 3 + np.outer(X, X)


@jax.custom_vjp
def tripled_slope(x):
    return jnp.sin(x)


tripled_slope.defvjp(lambda x: (jnp.sin(x), jnp.cos(x)), lambda cos, slope: (3 * cos * slope,))


@jax.custom_jvp
def straight_through(x):
    return jnp.round(x)


straight_through.defjvp(lambda x, dx: (straight_through(x[0]), dx[0]))

# Another library's primitive, which is linear and has a transpose that its lowering would not give.
foreign_p = core.Primitive("foreign")
foreign_p.def_impl(lambda x: x)
foreign_p.def_abstract_eval(lambda x: x)
mlir.register_lowering(foreign_p, lambda _, x: [x])
ad.deflinear(foreign_p, lambda slope: [-slope])


def with_slope(factor, f):
    """All that this gives have one name."""

    @jax.custom_jvp
    def wrapped(x):
        return f(x)

    wrapped.defjvp(lambda x, dx: (f(x[0]), factor * jnp.cos(x[0]) * dx[0]))
    return wrapped


def in_control_flow(x):
    def step(h, row):
        return lax.cond(row > 0, tripled_slope, lambda v: lax.stop_gradient(v) * v, h + row), jax.nn.relu(h)

    return jax.checkpoint(lambda own: lax.scan(step, 0.5, own)[1])(x)


FUNCTIONS = {
    "stop_gradient": lambda x: x * lax.stop_gradient(x**2),
    "custom_jvp": lambda x: straight_through(x * 1.3) ** 2,
    "custom_vjp": lambda x: tripled_slope(x) * x,
    "kinks": lambda x: jnp.abs(x) * jnp.maximum(x, 1) + jax.nn.relu(x) + x.max() * jnp.clip(x, 0, 1),
    "one_name": lambda x: with_slope(2, with_slope(-3, jnp.sin))(x) ** 2,
    "sinc": jnp.sinc,
    "xlogy": lambda x: special.xlogy(x, x**2 + 2),
    "gammainc": lambda x: special.gammainc(2.0, x**2 + 3),
    "early_cg": lambda x: cg(SPD + jnp.diag(x**2), x, maxiter=1)[0],
    "solve": lambda x: jnp.linalg.solve(SPD + jnp.diag(x), x),
    "sort": lambda x: jnp.sort(x) * jnp.cumprod(x),
    "control_flow": in_control_flow,
    "vmap": lambda x: jax.vmap(in_control_flow)(jnp.stack([x, -x])).sum(0),
    "complex": lambda x: jnp.abs(tripled_slope(x * (1 + 2j)) + 1j),
    "inner_jit": lambda x: tangram.jit(lambda own: tripled_slope(own) * own)(x),
}


def scalar(f):
    return lambda x: jnp.sum(f(x) * jnp.cos(jnp.arange(4.0)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_two_orders(name, tmp_path):
    f = scalar(FUNCTIONS[name])
    tangram.from_jax(f, X).save(tmp_path / "f.mlirbc")
    graph = tangram.load(tmp_path / "f.mlirbc")
    value, slope = graph.diff("value_and_grad")(X)
    np.testing.assert_allclose(value, f(X), atol=1e-12)
    np.testing.assert_allclose(slope, jax.grad(f)(X), atol=1e-12)
    # JAX has no forward mode through a custom_vjp, and a solve that stops early is not linear.
    tangent = jax.jvp(f, (X,), (X + 1,))[1] if name == "early_cg" else slope @ (X + 1)
    np.testing.assert_allclose(graph.diff("jvp")(X, X + 1)[1], tangent, atol=1e-12)
    np.testing.assert_allclose(
        graph.diff("grad").diff("vjp")(X, X + 1)[1], jax.vjp(jax.grad(f), X)[1](X + 1)[0], atol=1e-10
    )


def test_a_derivative_has_the_results_of_the_rule():
    @jax.custom_jvp
    def rough(x):
        return jnp.floor(x)

    rough.defjvp(lambda x, dx: (x[0], dx[0]))
    graph = tangram.from_jax(lambda x: rough(x) ** 2, 2.5)
    assert (graph(2.5), graph.diff("value_and_grad")(2.5)) == (4, (6.25, 5))


def test_a_foreign_primitive():
    f = scalar(lambda x: foreign_p.bind(x**2))
    np.testing.assert_allclose(tangram.from_jax(f, X).diff()(X), -2 * X * np.cos(np.arange(4)))


def test_names_follow_the_pytrees():
    graph = tangram.from_jax(lambda p, *rest: {"loss": p["w"][0] * rest[0]}, {"w": [1.0, X]}, 2.0)
    assert [x.name for x in (*graph.arguments, *graph.results)] == ["p.w[0]", "p.w[1]", "rest[0]", "loss"]
    assert graph.diff(wrt="p")(1.0, X, 2.0)[0] == 2


def test_orders_past_the_last_are_refused():
    f = scalar(lambda x: tripled_slope(tripled_slope(x)) * jax.grad(lambda y: jnp.sinc(y).sum())(x))
    with pytest.raises(tangram.Error, match="higher `order`") as caught:
        tangram.from_jax(f, X, order=1).diff("hessian")
    assert caught.value.kind == "no_derivative"


def test_a_rule_that_raises_for_one_operand():
    def f(a, x):
        return special.betainc(a, 2.0, x)

    graph = tangram.from_jax(f, 1.5, 0.25)
    np.testing.assert_allclose(graph.diff(wrt="x")(1.5, 0.25), jax.grad(f, 1)(1.5, 0.25))
    with pytest.raises(tangram.Error, match="regularized_incomplete_beta.*ValueError") as caught:
        graph.diff(wrt="a")
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)


def test_a_rule_that_cannot_be_compiled():
    @jax.custom_vjp
    def f(x):
        return x * 2

    f.defvjp(lambda x: (x * 2, x), lambda x, slope: (jax.pure_callback(np.negative, slope, slope),))
    graph = tangram.from_jax(f, 1.0)
    assert graph(1.0) == 2
    with pytest.raises(tangram.Error, match="Python callback"):
        graph.diff()


def test_a_ref_is_refused():
    def f(x):
        cell = jax.new_ref(0.0)
        jax.ref.addupdate(cell, ..., x)
        return lax.stop_gradient(cell[...]) * x

    with pytest.raises(tangram.Error, match="jax.Ref"):
        tangram.from_jax(f, 1.0)


@pytest.mark.parametrize("shape", ["3", "n"])
def test_a_key_is_its_bits(shape):
    def f(key, x):
        return jax.random.split(key)[0], jax.random.normal(key) * x

    key = jax.random.key(7)
    graph = tangram.from_jax(f, key, jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), float))
    bits, draws = graph(jax.random.key_data(key), X[:3])
    np.testing.assert_array_equal(bits, jax.random.key_data(f(key, X)[0]))
    np.testing.assert_allclose(draws, f(key, X[:3])[1])


def test_argnums():
    graph = tangram.from_jax(lambda a, b: a * jnp.abs(b), 2.0, 3.0, argnums=0)
    assert graph.diff(wrt=0)(2.0, -3.0) == 3
    with pytest.raises(tangram.Error, match="`b` is not among the argnums"):
        graph.diff()


def test_symbolic_extents():
    def f(w, x):
        return jnp.mean(jax.nn.log_softmax(tripled_slope(jax.nn.relu(x @ w))))

    graph = tangram.from_jax(f, SPD, jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 4"), float)).diff(wrt="w")
    for x in (SPD[:1], SPD[:3] - 1):
        np.testing.assert_allclose(graph(SPD, x), jax.grad(f)(SPD, x), atol=1e-12)
