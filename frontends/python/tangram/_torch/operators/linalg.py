"""Products, factorizations and solves. Pivots and zeros among them are numbered from 1, as LAPACK's are."""

import functools
from typing import Any

import torch

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import Number, Tensor, fail_if, full, iota, where, with_one_batch

aten = torch.ops.aten

translates("mm.default bmm.default")(lambda _, a, b: a.widened() @ b.widened())


@translates("addmm.default baddbmm.default")
def add_product(_: Any, addend: Tensor, a: Tensor, b: Tensor, beta: Number = 1, alpha: Number = 1) -> Tensor:
    product = a.widened() @ b.widened()
    product = product if alpha == 1 else product * alpha
    return product if beta == 0 else product + (addend if beta == 1 else addend.widened() * beta)


def _factorize(name: str, a: Tensor) -> list[Tensor]:
    return list(map(Tensor, _native.factorize(name, a.value)))


def _rows(a: Tensor) -> Tensor:
    return iota(a.shape, -2)


def _columns(a: Tensor) -> Tensor:
    return iota(a.shape, -1)


def _identity_like(a: Tensor) -> Tensor:
    return _rows(a).eq(_columns(a)).to(a.dtype)


def _mirrored(a: Tensor, is_lower: bool) -> Tensor:
    """The Hermitian matrix that one triangle stands for."""
    strict = where(_rows(a) > _columns(a) if is_lower else _rows(a) < _columns(a), a, 0)
    return where(_rows(a).eq(_columns(a)), a.real.to(a.dtype), strict + strict.adjoint)


def _first_on_diagonal(is_failure: Tensor) -> Tensor:
    """Counted from 1, or 0 if there is none."""
    none = max(is_failure.shape[-2:]) + 1
    places = where(is_failure & _rows(is_failure).eq(_columns(is_failure)), _rows(is_failure) + 1, none)
    first = places.reduce("min", [-2, -1])
    return where(first >= none, 0, first)


def _solve_triangle(a: Tensor, b: Tensor, is_lower: bool, is_unit: bool = False, is_left: bool = True) -> Tensor:
    a, b = with_one_batch(a, b)
    return Tensor(_native.triangular_solve(a.value, b.value, is_lower, is_unit, is_left))


@translates("_linalg_check_errors")
def check_info(_: Any, info: Tensor, api_name: str, is_matrix: bool = False) -> None:
    fail_if(info.ne(0), f"{api_name}: a matrix is singular, or not positive definite")


def _report(info: Tensor, name: str, check_errors: bool) -> Tensor:
    if check_errors:
        check_info(None, info, name)
    return info


@translates("linalg_cholesky_ex")
def cholesky(_: Any, a: Tensor, upper: bool = False, check_errors: bool = False) -> list[Tensor]:
    factor = _factorize("cholesky", _mirrored(a, not upper))[0]
    info = _report(_first_on_diagonal(factor.ne(factor)), "linalg.cholesky", check_errors)
    return [factor.adjoint if upper else factor, info]


translates("cholesky")(lambda out, a, upper=False: cholesky(out, a, upper, True)[0])


@translates("cholesky_solve")
def cholesky_solve(_: Any, b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = factor.adjoint if upper else factor
    return _solve_triangle(lower.adjoint, _solve_triangle(lower, b, True), False)


translates("cholesky_inverse")(lambda out, a, upper=False: cholesky_solve(out, _identity_like(a), a, upper))


@translates("linalg_solve_triangular")
def solve_triangular(
    _: Any, a: Tensor, b: Tensor, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    return _solve_triangle(a, b, not upper, unitriangular, left)


@translates("triangular_solve")
def triangular_solve(
    out: Any, b: Tensor, a: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> list[Tensor]:
    x = _solve_triangle(a.transposed if transpose else a, b, upper == transpose, unitriangular)
    return [x, a.expand(out[1].shape)]


@translates("linalg_lu_factor_ex")
def lu_factor(_: Any, a: Tensor, pivot: bool = True, check_errors: bool = False) -> list[Tensor]:
    lu, pivots, _ = _factorize("lu", a)
    return [lu, pivots + 1, _report(_first_on_diagonal(lu.eq(0)), "linalg.lu_factor", check_errors)]


def _row_order(pivots: Tensor, rows: int) -> Tensor:
    return Tensor(_native.order_after_swaps((pivots.to(torch.int32) - 1).value, rows))


@translates("lu_unpack")
def lu_unpack(_: Any, lu: Tensor, pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> list[Any]:
    rows, lesser = lu.shape[-2], min(lu.shape[-2:])
    lower = where(_rows(lu) > _columns(lu), lu, _identity_like(lu)).slice(-1, 0, lesser)
    upper = where(_rows(lu) <= _columns(lu), lu, 0).slice(-2, 0, lesser)
    return [_row_order(pivots, rows).unsqueeze(-2).eq(iota([rows, rows])) if unpack_pivots else None, lower, upper]


@translates("linalg_lu")
def lu_decompose(out: Any, a: Tensor, pivot: bool = True) -> list[Any]:
    lu, pivots, _ = lu_factor(out, a)
    return lu_unpack(out, lu, pivots)


@translates("linalg_lu_solve")
def lu_solve(out: Any, lu: Tensor, pivots: Tensor, b: Tensor, left: bool = True, adjoint: bool = False) -> Tensor:
    if not left:
        return lu_solve(out, lu, pivots, b.adjoint, True, not adjoint).adjoint
    lu, b = with_one_batch(lu, b)
    order = _row_order(pivots, lu.shape[-1]).unsqueeze(-1)
    if not adjoint:
        return _solve_triangle(lu, _solve_triangle(lu, b.take_along(-2, order.expand(b.shape)), True, True), False)
    x = _solve_triangle(lu.adjoint, _solve_triangle(lu.adjoint, b, True), False, True)
    back = Tensor(_native.sorting_order(order.value, order.ndim - 2, lu.shape[-1], False))
    return x.take_along(-2, back.expand(b.shape))


@functools.cache
def _factors_transposes() -> bool:
    """Whether this PyTorch factors the transpose of a real matrix that it has by rows. Its backward counts on that."""
    return bool(aten._linalg_det(torch.tensor([[1.0, 1.0], [0.0, 1.0]]))[1][0, 1] == 0)


def _own_factors(a: Tensor) -> list[Tensor]:
    is_by_rows = a.strides is None or torch.empty_strided(a.shape, a.strides[1], device="meta").is_contiguous()
    return lu_factor(None, a.transposed if is_by_rows and not a.dtype.is_complex and _factors_transposes() else a)


@translates("_linalg_solve_ex")
def solve(out: Any, a: Tensor, b: Tensor, left: bool = True, check_errors: bool = False) -> list[Tensor]:
    is_vector = b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1])
    lu, pivots, _ = lu_factor(None, a)
    x = lu_solve(None, lu, pivots, b.unsqueeze(-1) if is_vector else b, left)
    lu, pivots, info = _own_factors(a)
    return [x, lu, pivots, _report(info, "linalg.solve", check_errors)]


@translates("linalg_inv_ex")
def inverse(out: Any, a: Tensor, check_errors: bool = False) -> list[Tensor]:
    lu, pivots, info = lu_factor(None, a)
    return [lu_solve(None, lu, pivots, _identity_like(a)), _report(info, "linalg.inv", check_errors)]


translates("_linalg_det")(lambda _, a: [Tensor(_native.determinant(a.value)), *_own_factors(a)[:2]])
translates("_linalg_slogdet")(
    lambda _, a: [*map(Tensor, _native.signed_log_determinant(a.value)), *_own_factors(a)[:2]]
)
translates("linalg_matrix_exp")(lambda _, a: Tensor(_native.matrix_exponential(a.widened().value)))
translates("_linalg_eigh")(lambda _, a, UPLO="L", compute_v=True: _factorize("eigh", _mirrored(a, UPLO.upper() == "L")))
translates("linalg_eig")(lambda _, a: _factorize("eig", a))
translates("_linalg_eigvals")(lambda _, a: _factorize("eig", a)[0])


def _completed(u: Tensor) -> Tensor:
    return (
        Tensor(_native.completed(u.value)) if u.size else _identity_like(full([*u.shape[:-1], u.shape[-2]], 0, u.dtype))
    )


@translates("linalg_qr")
def qr(_: Any, a: Tensor, mode: str = "reduced") -> list[Tensor]:
    q, r = _factorize("qr", a)
    return [_completed(q), r.pad(-2, 0, a.shape[-2] - r.shape[-2])] if mode == "complete" else [q, r]


@translates("_linalg_svd")
def svd(_: Any, a: Tensor, full_matrices: bool = False, compute_uv: bool = True, driver: Any = None) -> list[Tensor]:
    u, s, vh = _factorize("svd", a)
    return [_completed(u), s, _completed(vh.adjoint).adjoint] if full_matrices and compute_uv else [u, s, vh]


@translates("linalg_pinv.atol_rtol_tensor")
def pseudo_inverse(
    _: Any, a: Tensor, atol: Tensor | None = None, rtol: Tensor | None = None, hermitian: bool = False
) -> Tensor:
    u, s, vh = _factorize("svd", _mirrored(a, True) if hermitian else a)
    usual = full([], torch.finfo(s.dtype).eps * max(a.shape[-2:]), s.dtype)
    relative = rtol if rtol is not None else usual if atol is None else where(atol > 0, 0, usual)
    is_kept = s > s.slice(-1, 0, 1) * relative.unsqueeze(-1)
    is_kept = is_kept if atol is None else is_kept & (s > atol.unsqueeze(-1))
    return vh.adjoint * where(is_kept, 1 / s, 0).unsqueeze(-2) @ u.adjoint


def _product_of_reflections(vectors: Tensor, scales: Tensor, columns: int) -> Tensor:
    return Tensor(_native.reflect(vectors.slice(-1, 0, scales.shape[-1]).value, scales.value, columns))


translates("linalg_householder_product")(lambda _, a, tau: _product_of_reflections(a, tau, a.shape[-1]))


@translates("ormqr")
def ormqr(_: Any, a: Tensor, tau: Tensor, c: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    q = _product_of_reflections(a, tau, a.shape[-2])
    q = q.adjoint if transpose else q
    return q @ c if left else c @ q


@translates("addbmm")
def add_products(out: Any, addend: Tensor, a: Tensor, b: Tensor, beta: Number = 1, alpha: Number = 1) -> Tensor:
    inner = a.shape[0] * a.shape[2]
    return add_product(
        out, addend, a.moved(0, 1).reshape([a.shape[1], inner]), b.reshape([inner, b.shape[2]]), beta, alpha
    )


@translates("_trilinear")
def trilinear(_: Any, *args: Any) -> Tensor:
    factors: list[Tensor] = list(args[:3])
    for i, added in enumerate(args[3:6]):
        for axis in sorted(added):
            factors[i] = factors[i].unsqueeze(axis)
    return (factors[0] * factors[1] * factors[2]).sum(*args[6])
