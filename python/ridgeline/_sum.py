"""Sums that give the same bits on every run."""

from typing import Any

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import RESULTS, check_dtype, check_tensor
from ridgeline._operator import Gradients, Operator


def _new_sums(x: Tensor, by_rows: bool, dtype: torch.dtype) -> Tensor:
    return x.new_empty(x.shape[:-1] if by_rows else (), dtype=dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.by_rows, _ = inputs
    ctx.shape, ctx.dtype = x.shape, x.dtype


def _backward(ctx: Any, dy: Tensor) -> Gradients:
    dy = dy.unsqueeze(-1) if ctx.by_rows else dy
    return dy.to(ctx.dtype).expand(ctx.shape), None, None


_sum = Operator(
    "sum(Tensor x, bool by_rows, ScalarType dtype) -> Tensor", _C.sum, _new_sums, _save, _backward
)


def sum(
    x: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    """As `torch.sum`, over everything or along one dimension. Only the result is rounded."""
    whole = dim is None and dtype is None and not keepdim and isinstance(x, Tensor)
    if whole and (total := _sum.attempt(x, False, x.dtype)) is not None:
        return total
    check_tensor(x, "x", RESULTS)
    if dtype is None:
        dtype = torch.float32 if x.is_cuda and torch.is_autocast_enabled("cuda") else x.dtype
    check_dtype(dtype, "dtype", RESULTS)
    dims = x.dim()
    if dim is None:
        total = _sum(x, False, dtype)
        return total.view([1] * dims) if keepdim else total
    if not isinstance(dim, int):
        raise TypeError(f"dim must be an integer or None, not {type(dim).__name__}")
    if not -dims <= dim < dims:
        raise IndexError(f"dim is {dim}, but x has {dims} dimensions")
    sums = _sum(x if dim % dims == dims - 1 else x.movedim(dim, -1), True, dtype)
    return sums.unsqueeze(dim) if keepdim else sums
