"""Softmax and attention."""

import math
from typing import Any

from tangram._torch.table import translates
from tangram._torch.tensor import Tensor, apply, computing_type, iota, where
from tangram._torch.translation import unsupported


def _shifted(x: Tensor, dim: int) -> Tensor:
    return x - x.reduce("max", [dim], keepdim=True)


@translates("_softmax")
def softmax(out: Any, x: Tensor, dim: int, half_to_float: bool = False) -> Tensor:
    powers = apply("exp", _shifted(x.to(computing_type(out.dtype)), dim))
    return powers / powers.sum(dim, keepdim=True)


@translates("_log_softmax")
def log_softmax(out: Any, x: Tensor, dim: int, half_to_float: bool = False) -> Tensor:
    shifted = _shifted(x.to(computing_type(out.dtype)), dim)
    return shifted - apply("log", apply("exp", shifted).sum(dim, keepdim=True))


def _for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    """A group of the query's heads may share one key and one value."""
    batch, heads, *rest = shared.shape
    grouped = shared.widened().spread([batch, heads, query.shape[1] // heads, *rest], [0, 1, 3, 4])
    return grouped.reshape([batch, query.shape[1], *rest])


def _scores(query: Tensor, key: Tensor, is_causal: bool, mask: Tensor | None, scale: float) -> Tensor:
    scores = query.widened() @ _for_each_head(key, query).transposed * scale
    if is_causal:
        scores = where(iota(scores.shape, -2) >= iota(scores.shape, -1), scores, -math.inf)
    return scores if mask is None else scores + mask


@translates("_scaled_dot_product_flash_attention_for_cpu")
def attend(
    _: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> list[Tensor]:
    if dropout_p != 0:
        raise unsupported("dropout inside the operator")
    scores = _scores(query, key, is_causal, attn_mask, query.shape[-1] ** -0.5 if scale is None else scale)
    # A row that is masked whole gives zeros.
    largest = scores.reduce("max", [-1], keepdim=True)
    shift = where(largest.eq(-math.inf), 0, largest)
    powers = apply("exp", scores - shift)
    total = powers.sum(-1, keepdim=True)
    total = where(total.eq(0), 1, total)
    return [powers @ _for_each_head(value, query) / total, shift + apply("log", total)]


@translates("_scaled_dot_product_flash_attention_for_cpu_backward")
def attend_backward(
    _: Any,
    slope: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    result: Tensor,
    log_total: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> list[Tensor]:
    slope, factor = slope.widened(), query.shape[-1] ** -0.5 if scale is None else scale
    weights = apply("exp", _scores(query, key, is_causal, attn_mask, factor) - log_total.unsqueeze(-1))
    of_weights = slope @ _for_each_head(value, query).transposed
    of_scores = weights * (of_weights - (slope * result).sum(-1, keepdim=True)) * factor

    def over_groups(each: Tensor) -> Tensor:
        return each.reshape([each.shape[0], key.shape[1], query.shape[1] // key.shape[1], *each.shape[2:]]).sum(2)

    of_key, of_value = of_scores.transposed @ query.widened(), weights.transposed @ slope
    return [of_scores @ _for_each_head(key, query), over_groups(of_key), over_groups(of_value)]
