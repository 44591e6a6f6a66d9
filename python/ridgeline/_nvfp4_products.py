"""Products with NVFP4 weights."""

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import RESULTS, autocast_dtype, check_dtype, check_width, factor, is_single
from ridgeline._nvfp4_format import Quantized, Weights
from ridgeline._operator import Operator


def _new_product(
    x: Tensor,
    scales: Tensor | None,
    global_scale: Tensor | None,
    w: Tensor,
    up: Tensor | None,
    outputs: int,
    dtype: torch.dtype,
) -> Tensor:
    return x.new_empty((*x.shape[:-1], outputs), dtype=dtype)


# With scales, x is their codes. With `up`, w is the gate.
_product = Operator(
    "nvfp4_product(Tensor x, Tensor? scales, Tensor? global_scale, Tensor w, Tensor? up, "
    "SymInt outputs, ScalarType dtype) -> Tensor",
    _C.nvfp4_product,
    _new_product,
)


def _weights(w: Quantized | Weights, name: str) -> Weights:
    if isinstance(w, Weights):
        return w
    if not isinstance(w, Quantized):
        raise TypeError(f"{name} must be Quantized or Weights, not {type(w).__name__}")
    if len(w.shape) != 2:
        raise ValueError(f"{name} has shape {w.shape}, and must have 2 dimensions")
    return w._as_weights()


def _multiply(
    x: Tensor | Quantized, w: Weights, up: Tensor | None, dtype: torch.dtype | None
) -> Tensor:
    outputs, inputs = w.shape
    if dtype is None and type(x) is Tensor and not x.is_nested and x.shape[-1:] == (inputs,):
        y = _product.attempt(x, None, None, w._packed, up, outputs, x.dtype)
        if y is not None:
            return y
    arrays: tuple[Tensor, Tensor | None, Tensor | None]
    if isinstance(x, Quantized):
        arrays, natural = x._arrays, autocast_dtype(x.codes) or torch.bfloat16
    else:
        x = factor(x, "x")
        arrays, natural = (x, None, None), x.dtype
    check_width(x.shape, "x", inputs, "w" if up is None else "gate")
    if dtype is not None:
        check_dtype(dtype, "dtype", RESULTS)
    return _product(*arrays, w._packed, up, outputs, natural if dtype is None else dtype)


def linear(
    x: Tensor | Quantized, w: Quantized | Weights, *, dtype: torch.dtype | None = None
) -> Tensor:
    """`x @ w.T`, in x's type or, for a quantised x, in bfloat16. It has no gradient."""
    return _multiply(x, _weights(w, "w"), None, dtype)


def layer_linear(x: Tensor, w: Weights, bias: Tensor | None = None) -> Tensor:
    """`linear`, which also takes float32 and a bias."""
    y = linear(x.bfloat16(), w, dtype=torch.float32) if is_single(x) else linear(x, w)
    return y if bias is None else y + bias.to(y.dtype)


def swiglu(
    x: Tensor | Quantized,
    gate: Quantized | Weights,
    up: Quantized | Weights,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`silu(x @ gate.T) * (x @ up.T)` in one kernel, rounded once. The rest is as in `linear`."""
    gate, up = _weights(gate, "gate"), _weights(up, "up")
    if up.shape != gate.shape:
        raise ValueError(f"up has shape {up.shape}, but gate has {gate.shape}")
    return _multiply(x, gate, up._packed, dtype)
