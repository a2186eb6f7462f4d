"""`scaled_dot_product_attention`, where PyTorch does not compose it of other operators."""

from __future__ import annotations

from typing import Any

from ... import _operators as sb
from .table import Call, own_rule
from .values import INFINITY, Value, cast, gradients


def _attended(q: Value, k: Value, v: Value, is_causal: bool, mask: Value, scale: Any) -> Value:
    # PyTorch's causal queries start with the first key, and ours end with the last.
    queries, keys = q.shape[-2], k.shape[-2]
    if is_causal and queries != keys:
        is_seen = sb.arange(keys) <= sb.arange(queries)[:, None]
        mask, is_causal = is_seen if mask is None else sb.where(is_seen, mask, -INFINITY), False
    return sb.attention(q, k, v, mask, causal=is_causal, scale=scale)


@own_rule("_scaled_dot_product_flash_attention_for_cpu", results_follow=(0,))
def attention(
    c: Call, q: Value, k: Value, v: Value, _: float, is_causal: bool, attn_mask: Value, scale: Any
) -> Any:
    """The second result is private to the backward operator, and ours has no use for it."""
    return cast(_attended(q, k, v, is_causal, attn_mask, scale), c.dtype), sb.zeros(0, q.dtype)


@own_rule("_scaled_dot_product_flash_attention_for_cpu_backward", results_follow=(1, 2, 3))
def attention_backward(
    c: Call, g: Value, q: Value, k: Value, v: Value, y: Value, _: Value, __: float, is_causal: bool,
    attn_mask: Value, scale: Any,
) -> Any:  # fmt: skip
    def forward(q: Value, k: Value, v: Value) -> Value:
        return _attended(q, k, v, is_causal, attn_mask, scale)

    return [cast(d, c.dtype) for d in gradients(forward, g, q, k, v, saved=y)]
