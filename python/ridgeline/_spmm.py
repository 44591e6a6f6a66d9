"""The block-sparse operators, on plain BSR arrays, and their gradients."""

from typing import Any

import torch
from torch import Tensor

from ridgeline import _C, _kept
from ridgeline._matmul import as_rows
from ridgeline._operator import Gradients, Operator
from ridgeline._plans import pattern_of


def _new_product(
    x: Tensor,
    values: Tensor,
    crow: Tensor,
    col: Tensor,
    bias: Tensor | None,
    rows: int,
    cols: int,
    transpose: bool,
    linear: bool,
    keep: int,
) -> Tensor:
    outputs = cols if transpose else rows
    return x.new_empty((*x.shape[:-1], outputs) if linear else (outputs, x.shape[1]))


def _product_kernel(
    x: Tensor,
    values: Tensor,
    crow: Tensor,
    col: Tensor,
    bias: Tensor | None,
    rows: int,
    cols: int,
    transpose: bool,
    linear: bool,
    keep: int,
) -> Tensor:
    device, stream, captured = _C.site_of(x)
    pattern = pattern_of(crow, col, (rows, cols, *values.shape), captured)
    plan, outputs = pattern.spmm(x, device, transpose), cols if transpose else rows
    if not keep or (
        linear and x.numel() <= plan.unpacked_tokens * cols and x.dtype is values.dtype
    ):
        copy = None
    else:
        copy = _kept.for_graph(plan, values, crow) if captured else _kept.for_call(plan, values)
    if copy is None:
        return _C.spmm(plan.handle, 0, values, x, bias, outputs, linear)
    if captured or (keep == _kept.UNTIL_CHANGED and copy.serves(values, stream)):
        return _C.spmm(plan.handle, copy.pieces, None, x, bias, outputs, linear)
    y = _C.spmm(plan.handle, copy.pieces, values, x, bias, outputs, linear)
    copy.note_filled(values, stream)
    return y


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    # The indices stay out of autograd's sight: hooks would copy them, and DDP rewrites them.
    x, values, ctx.crow, ctx.col, bias, *ctx.options = inputs
    ctx.bias_dtype = None if bias is None else bias.dtype
    ctx.save_for_backward(x if values.requires_grad else None, values)


def _backward(ctx: Any, dy: Tensor) -> Gradients:
    (x, values), crow, col = ctx.saved_tensors, ctx.crow, ctx.col
    rows, cols, transpose, linear, keep = ctx.options
    for_x, for_values, _, _, for_bias = ctx.needs_input_grad[:5]
    dy = dy.contiguous()  # That of a sum has strides of 0, which only the slow kernel reads.
    dx = dvalues = dbias = None
    if for_x:
        dx = product(dy, values, crow, col, None, rows, cols, not transpose, linear, keep)
    by_outputs = as_rows(dy).t() if linear else dy
    if for_values:
        by_inputs = as_rows(x).t() if linear else x
        factors = (by_inputs, by_outputs) if transpose else (by_outputs, by_inputs)
        dtype = torch.float32 if values.dtype == torch.float64 else values.dtype
        dvalues = sampled(*factors, crow, col, *values.shape[1:], dtype, True).to(values.dtype)
    if for_bias:
        dbias = by_outputs.sum(1, dtype=torch.float32).to(ctx.bias_dtype)
    return dx, dvalues, None, None, dbias, None, None, None, None, None


# With M the matrix or its transpose: `x @ M.T + bias` if `linear`, and else `M @ x`. `keep` is one
# of `_kept`'s constants.
product: Operator[Tensor] = Operator(
    "spmm(Tensor x, Tensor a, Tensor crow_indices, Tensor col_indices, Tensor? bias, SymInt rows, "
    "SymInt cols, bool transpose, bool linear, int keep) -> Tensor",
    _product_kernel,
    _new_product,
    _save,
    _backward,
)


def _new_blocks(
    x: Tensor,
    y: Tensor,
    crow: Tensor,
    col: Tensor,
    height: int,
    width: int,
    dtype: torch.dtype,
    *_: bool,
) -> Tensor:
    return x.new_empty(col.shape[0], height, width, dtype=dtype)


def _sampled_kernel(
    x: Tensor,
    y: Tensor,
    crow: Tensor,
    col: Tensor,
    height: int,
    width: int,
    dtype: torch.dtype,
    is_gradient: bool,
) -> Tensor:
    shape = (col.shape[0], height, width)
    device, _, captured = _C.site_of(x)
    pattern = pattern_of(crow, col, (x.shape[0], y.shape[0], *shape), captured)
    values = _C.sddmm(pattern.sddmm(x, device), x, y, shape, dtype)
    if is_gradient:
        _kept.expire_all()
    return values


sampled = Operator(
    "sddmm(Tensor x, Tensor y, Tensor a, Tensor col_indices, SymInt height, SymInt width, "
    "ScalarType dtype, bool is_gradient) -> Tensor",
    _sampled_kernel,
    _new_blocks,
)
