"""Dense matrix products."""

from typing import Any

from torch import Tensor

from ridgeline import _C
from ridgeline._checks import check_same_dtype, check_width, factor
from ridgeline._operator import Gradients, Operator


def _new_product(x: Tensor, w: Tensor) -> Tensor:
    return x.new_empty((*x.shape[:-1], w.shape[1]))


def _save_factors(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    x, w = inputs
    for_x, for_w = ctx.needs_input_grad[:2]
    ctx.save_for_backward(x if for_w else None, w if for_x else None)


def as_rows(x: Tensor) -> Tensor:
    return x.unsqueeze(0).flatten(0, -2)


def _matmul_backward(ctx: Any, dy: Tensor) -> Gradients:
    x, w = ctx.saved_tensors
    dy = dy.contiguous()  # That of a sum has strides of 0, which only the slow kernel reads.
    return (
        None if w is None else _matmul(dy, w.t()),
        None if x is None else _matmul(as_rows(x).t(), as_rows(dy)),
    )


_matmul: Operator[Tensor] = Operator(
    "matmul(Tensor x, Tensor w) -> Tensor",
    _C.matmul,
    _new_product,
    _save_factors,
    _matmul_backward,
)


def matmul(x: Tensor, w: Tensor) -> Tensor:
    """`x @ w`, for x of shape (..., K) and w of (K, N). For a layer's weight, pass `weight.T`."""
    if (y := _matmul.attempt(x, w)) is not None:
        return y
    x, w = factor(x, "x"), factor(w, "w", 2)
    check_same_dtype(w, "w", x, "x")
    check_width(x.shape, "x", w.shape[0], "w")
    return _matmul(x, w)
