"""tangram.jit, held against JAX itself."""

import gc
import inspect
import runpy
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tangram
from tangram._jax import program

X = jnp.linspace(-1, 2, 6).reshape(2, 3)


def assert_same(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert jax.typeof(a) == jax.typeof(b)
        np.testing.assert_allclose(np.asarray(a, complex), np.asarray(b, complex), rtol=1e-10, atol=1e-12)


@jax.custom_vjp
def clipped(x):
    return x


clipped.defvjp(lambda x: (x, None), lambda _, slope: (jnp.clip(slope, -0.5, 0.5),))


def model(p, x):
    def step(h, row):
        return jnp.tanh(p["w"] * h + row), jax.nn.relu(row) * lax.stop_gradient(h)

    last, rows = lax.scan(step, jnp.zeros(3), x)
    return jnp.sum(last**2) + jnp.sum(rows) * p["b"]


P = {"w": jnp.array([0.5, -1, 2]), "b": 1.5}


def test_pytrees_keywords_and_types():
    def f(a, *, scale):
        return {"sum": a[0] + a[1] * scale, "none": None, "weak": scale * 2, "flag": a[0] > 0}

    for first in (X, X.astype(jnp.bfloat16), np.asarray(X, np.float32).T[::-1].T, np.int8(3), X + 1j):
        assert_same(tangram.jit(f)([first, 2], scale=0.5), jax.jit(f)([first, 2], scale=0.5))


def test_traces_once_for_each_signature():
    traced = []

    @partial(tangram.jit, static_argnames="power")
    def f(x, power):
        traced.append((x.shape, power))
        return x**power

    for x, power in [(X, 2), (X + 1, 2), (X[0], 2), (X, 3), (X, 2.0), (X, 2)]:
        assert_same(f(x, power), x**power)
    assert traced == [((2, 3), 2), ((3,), 2), ((2, 3), 3), ((2, 3), 2.0)]
    assert_same(f(X, power=4), X**4)
    assert list(inspect.signature(f).parameters) == ["x", "power"]
    assert "tangram_call" in f.lower(X, 2).as_text()


def test_follows_the_configuration():
    f = tangram.jit(lambda x: x / 3)
    assert f(np.ones(2)).dtype == np.float64
    with jax.enable_x64(False):
        assert_same(f(np.ones(2)), jnp.ones(2) / 3)


@pytest.mark.parametrize(
    "transform",
    [
        jax.jit,
        jax.grad,
        lambda f: jax.jit(jax.value_and_grad(f, (0, 1))),
        lambda f: jax.hessian(f, 1),
        lambda f: jax.jacfwd(jax.jacfwd(f)),
        lambda f: jax.grad(lambda p, x: jax.grad(f)(p, x)["w"].sum()),
        lambda f: lambda p, x: jax.vmap(f, (None, 2))(p, jnp.stack([x, 2 * x], 2)),
        lambda f: lambda p, x: jax.jit(jax.vmap(jax.grad(f), (None, 0)))(p, jnp.stack([x, 2 * x])),
        lambda f: jax.grad(lambda p, x: lax.scan(lambda c, _: (f(p, x * c), None), 1.0, length=3)[0]),
        lambda f: jax.grad(jax.checkpoint(f)),
        lambda f: tangram.jit(jax.grad(f)),
    ],
)
def test_under_transforms(transform):
    assert_same(transform(tangram.jit(model))(P, X), transform(model)(P, X))


def test_custom_vjp_and_complex_numbers():
    def f(z):
        return jnp.abs(jnp.sum(z * z * clipped(z.real)))

    assert_same(jax.grad(tangram.jit(f))(X + 1j), jax.grad(f)(X + 1j))


def test_keys_and_closures():
    def f(key, scale):
        key, own = jax.random.split(key)
        return key, jax.random.normal(own, (3,)) * scale

    (key, draws), (expected_key, expected) = (g(jax.random.key(1), 2.0) for g in (tangram.jit(f), f))
    assert key == expected_key
    assert_same(draws, expected)
    assert_same(
        jax.grad(lambda s: tangram.jit(lambda x: jnp.sum(x * s))(X))(2.0), jax.grad(lambda s: jnp.sum(X * s))(2.0)
    )


def test_a_large_constant():
    table = np.arange(2.0**18)
    assert tangram.jit(lambda i: jnp.asarray(table)[i] + jnp.asarray(table[:999])[i])(3) == 6


def test_without_jit():
    f = tangram.jit(model)
    jaxpr = jax.make_jaxpr(f)(P, X)
    with jax.disable_jit():
        assert_same(f(P, X), model(P, X))
        assert_same(jax.core.eval_jaxpr(jaxpr.jaxpr, jaxpr.consts, *jax.tree.leaves((P, X))), [model(P, X)])


def test_a_callback_is_refused_at_its_line():
    def f(x):
        return jax.pure_callback(np.sin, x, x)

    with pytest.raises(tangram.Error, match="Python callback") as caught:
        tangram.jit(f)(X)
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)


def test_the_example():
    runpy.run_path("examples/pendulums.py", run_name="__main__")


def test_effects_are_refused():
    cell = jax.new_ref(X)
    with pytest.raises(tangram.Error, match="jax.Ref"):
        tangram.jit(lambda x: cell[...] * x)(X)
    with pytest.raises(tangram.Error, match="debug_(print|callback)"):
        tangram.jit(lambda x: jax.debug.print("{}", x))(X)


def test_code_lives_as_long_as_its_calls_and_no_longer():
    slow = jax.jit(lambda a: lax.fori_loop(0, 20, lambda _, b: jnp.tanh(b @ a), a))
    a = jnp.eye(400)
    expected = np.asarray(slow(a)) * 7
    f = tangram.jit(lambda x: x * 7)
    before = len(program._code_by_key)
    f(a)
    pending = f(slow(a))
    del f
    gc.collect()
    np.testing.assert_array_equal(pending, expected)
    del pending
    gc.collect()
    assert len(program._code_by_key) <= before
