"""What JAX emits on the CPU, in each form that it can be saved in, gives JAX's values."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
from jax import export, lax
from jax.lax import linalg

import tangram

random = np.random.default_rng(0)
REAL = random.normal(size=(2, 5, 5))
COMPLEX = REAL + 1j * random.normal(size=REAL.shape)
STATE = np.array([0x0123456789ABCDEF, 2**64 - 2], np.uint64)


def assert_close(actual, expected, tolerance=1e-10):
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        if np.issubdtype(b.dtype, np.inexact):
            np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(a, b)


def check(f, *inputs):
    assert_close(tangram.jit(f)(*inputs), jax.jit(f)(*inputs))


def tridiagonal_solves(a, perturbs):
    return linalg.tridiagonal_solve(
        a[:, 0].at[:, 0].set(0), a[:, 1], a[:, 2].at[:, -1].set(0), a[..., :2], perturb_singular=perturbs
    )


def reflected(a):
    packed, scales = jnp.linalg.qr(a[..., :3], mode="raw")
    return [linalg.ormqr(packed.mT, scales, a, left=left, transpose=t) for left in (True, False) for t in (True, False)]


def left_eigenvectors(a):
    vectors = linalg.eig(a, compute_right_eigenvectors=False)[1]
    return vectors[..., None, :] * vectors[..., None, :, :].conj()  # Their signs are free.


MATRICES = {
    "hessenberg": lambda a: [linalg.hessenberg(own) for own in (a, jnp.triu(a), a[:, :1, :1])],
    "tridiagonal": lambda a: [linalg.tridiagonal(a, lower=lower) for lower in (True, False)],
    "pivoted_qr": lambda a: [linalg.qr(own, pivoting=True, full_matrices=False) for own in (a[:, :3], a[..., :3])],
    "ormqr": reflected,
    "gesvd": partial(linalg.svd, compute_uv=False, algorithm=linalg.SvdAlgorithm.QR),
    "gtsv": lambda a: [tridiagonal_solves(a, perturbs) for perturbs in (False, True)],
    "singular_gtsv": lambda a: tridiagonal_solves(a.at[0].set(0), False),
    "left_eigenvectors": left_eigenvectors,
}


@pytest.mark.parametrize("a", [REAL, COMPLEX], ids=["real", "complex"])
@pytest.mark.parametrize("name", MATRICES)
def test_lapack(name, a):
    check(MATRICES[name], a)


@pytest.mark.parametrize("target", ["cpu", "reference"])
@pytest.mark.parametrize("a", [REAL, COMPLEX], ids=["real", "complex"])
def test_schur(a, target):
    t, z = tangram.jit(linalg.schur, target=target)(a)
    assert_close([z @ t @ z.mT.conj(), z @ z.mT.conj()], [a, np.stack([np.eye(5, dtype=a.dtype)] * 2)])
    assert not np.tril(t, -1 if a is COMPLEX else -2).any()


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
def test_random_bits(algorithm):
    narrow = [] if algorithm == lax.RandomAlgorithm.RNG_THREE_FRY else [np.uint8, np.uint16]
    kinds = [(shape, dtype) for shape in [(), (7,), (3, 4), (3, 5)] for dtype in [np.uint32, np.uint64, *narrow]]
    check(lambda state: [lax.rng_bit_generator(state, *kind, algorithm) for kind in kinds], STATE)


def test_special_functions_against_scipy():
    x = np.concatenate([np.geomspace(1e-8, 1e4, 60), [0, 19.99, 20.01, np.inf]])
    np.testing.assert_allclose(tangram.jit(lax.bessel_i1e)(-x), -scipy.special.i1e(x), rtol=1e-14)
    s, q = np.meshgrid([1.001, 1.5, 2, 3, 7, 40], [1e-3, 0.5, 1, 9.5, 1e3, 1e7])
    np.testing.assert_allclose(tangram.jit(lax.zeta)(s, q), scipy.special.zeta(s, q), rtol=1e-13)
    n, x = np.meshgrid([0.0, 1, 2, 5], [-30.25, -0.3, 0.1, 2, 50])
    np.testing.assert_allclose(tangram.jit(lax.polygamma)(n, x), scipy.special.polygamma(n.astype(int), x), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_high_product(dtype):
    a, b = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 50), dtype, endpoint=True)
    expected = [int(x) * int(y) >> np.iinfo(dtype).bits for x, y in zip(a, b, strict=True)]
    assert tangram.jit(lax.mulhi)(a, b).tolist() == expected


def test_other_ops():
    double = lax.composite(lambda x, factor: x * factor, "user.scale")
    check(
        lambda x: [double(x, factor=2), lax.approx_max_k(x.astype("f4"), 2), lax.approx_min_k(x.astype("f4"), 2, 1)],
        REAL,
    )
    check(lambda x: x.at[jnp.array([1, 3, 1, 9])].apply(jnp.sin, mode="drop"), REAL[0, 0])


def assorted(w, unused, x, index):
    hidden = jnp.tanh(x @ w) + jnp.arange(x.shape[0])[:, None, None]
    total, _ = lax.scan(lambda c, row: (c + row.sum(), None), 0.0, x)
    image = lax.conv_general_dilated(w[None, None], w[None, None, :2, :3], (1, 2), "SAME")
    mask = np.arange(200).reshape(40, 5) % 3 == 0
    return (
        [hidden.reshape(-1, 5).mean(0), jax.nn.softmax(hidden), w[index], x[:, 0], x[..., 1:], total, image],
        [lax.top_k(x, 2), lax.erf(x), jnp.cumsum(x, -1), jnp.sort(x), jnp.argmax(x, -1), jnp.where(mask, w[0], 0)],
        [
            jnp.linalg.inv(x + 3 * jnp.eye(5)),
            jnp.fft.rfft(w),
            w.at[index].add(1),
            lax.cond(total > 0, jnp.sin, jnp.cos, x),
        ],
    )


@pytest.mark.parametrize("shape", ["2, 5, 5", "batch, 5, 5"])
@pytest.mark.parametrize("form", ["text", "serialized", "bytecode"])
def test_forms_of_an_export(form, shape, tmp_path):
    x = jax.ShapeDtypeStruct(export.symbolic_shape(shape), float)
    index = jax.ShapeDtypeStruct(x.shape[:1], np.int32)
    exported = export.export(jax.jit(assorted, keep_unused=form != "serialized"))(REAL[0], 1.0, x, index)
    saved = {"text": exported.mlir_module().encode(), "serialized": exported.serialize()}
    (tmp_path / "f").write_bytes(saved.get(form, exported.mlir_module_serialized))
    graph = tangram.load(tmp_path / "f")
    for rows in (2, 3) if "batch" in shape else (2,):
        inputs = REAL[0], 1.0, random.normal(size=(rows, 5, 5)), np.arange(rows, dtype=np.int32)
        assert_close(graph(*inputs), assorted(jnp.asarray(inputs[0]), *inputs[1:]))


def test_constraints_on_extents(tmp_path):
    (n,) = export.symbolic_shape("n", constraints=["n >= 3"])
    (tmp_path / "f").write_bytes(export.export(jax.jit(jnp.sin))(jax.ShapeDtypeStruct((n,), float)).serialize())
    assert_close(tangram.load(tmp_path / "f")(np.ones(3)), np.sin(np.ones(3)))
    with pytest.raises(tangram.Error, match="n - 3"):
        tangram.load(tmp_path / "f")(np.ones(2))
    with pytest.raises(tangram.Error, match="no polynomial in the symbolic extents"):
        tangram.from_jax(lambda x: x[: n // 2], jax.ShapeDtypeStruct((n,), float))


def test_sums_of_extents():
    (n,) = export.symbolic_shape("n", constraints=["n >= 3"])

    def joined(x):
        return jnp.concatenate([x[1:] * x[:-1], x[:2], x[-2:], jnp.pad(x, (1, 2))]) ** 2

    graph = tangram.from_jax(joined, jax.ShapeDtypeStruct((n,), float))
    slope = tangram.from_jax(lambda x: joined(x).sum(), jax.ShapeDtypeStruct((n,), float)).diff("grad")
    for size in (3, 6):
        x = np.linspace(1, 2, size)
        assert_close(graph(x), joined(x))
        assert_close(slope(x), jax.grad(lambda x: joined(x).sum())(x))


def test_a_damaged_export_is_refused_or_read(tmp_path):
    whole = export.export(jax.jit(lambda x, _: jnp.cumsum(x @ x)))(REAL, 1).serialize()
    refused = 0
    for place in range(0, len(whole), 3):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            (tmp_path / "f").write_bytes(damaged)
            try:
                tangram.load(tmp_path / "f")
            except tangram.Error as error:
                refused += error.kind == "file"
    assert refused > len(whole) / 3
