"""RMSNorm, alone or after a residual addition."""

from typing import Any

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import RESULTS, check_tensor, check_vector, terms
from ridgeline._operator import Gradients, Operator


def _like(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


def _two_like(x: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return _like(x), _like(x)


def _new_gradients(
    x: Tensor, weight: Tensor | None, dy: Tensor, dsum: Tensor | None, eps: float, for_weight: bool
) -> tuple[Tensor, Tensor]:
    return _like(x), _like(weight) if for_weight and weight is not None else x.new_empty(0)


_gradients = Operator(
    "rms_norm_backward(Tensor x, Tensor? weight, Tensor dy, Tensor? dsum, float eps, "
    "bool for_weight) -> (Tensor, Tensor)",
    _C.rms_norm_backward,
    _new_gradients,
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor | tuple[Tensor, Tensor]) -> None:
    *terms, weight, ctx.eps = inputs
    ctx.for_weight = weight is not None and weight.requires_grad
    ctx.save_for_backward(output[0] if isinstance(output, tuple) else terms[0], weight)


def _norm_backward(ctx: Any, dy: Tensor, dsum: Tensor | None = None) -> Gradients:
    dx, dweight = _gradients(*ctx.saved_tensors, dy, dsum, ctx.eps, ctx.for_weight)
    return dx, dweight if ctx.for_weight else None, None


def _fused_backward(ctx: Any, dsum: Tensor, dy: Tensor) -> Gradients:
    gradients = _norm_backward(ctx, dy, dsum)
    return gradients[0], *gradients


_rms_norm = Operator(
    "rms_norm(Tensor x, Tensor? weight, float eps) -> Tensor",
    _C.rms_norm,
    _like,
    _save,
    _norm_backward,
)
_add_rms_norm = Operator(
    "add_rms_norm(Tensor x, Tensor residual, Tensor? weight, float eps) -> (Tensor, Tensor)",
    _C.add_rms_norm,
    _two_like,
    _save,
    _fused_backward,
)


def _checked_weight(x: Tensor, weight: Tensor | None, eps: float) -> Tensor | None:
    if x.dim() == 0:
        raise ValueError("x has no dimension to normalise")
    if not isinstance(eps, (float, int)):
        raise TypeError(f"eps must be a number, not {type(eps).__name__}")
    if not 0 <= eps <= 3e38:
        raise ValueError(f"eps is {eps}, and must be finite and not negative")
    check_vector(weight, "weight", x.shape[-1])
    return weight if weight is None or weight.dtype == x.dtype else weight.float()


def rms_norm(x: Tensor, weight: Tensor | None = None, eps: float = 1e-6) -> Tensor:
    """`x / sqrt(mean(x², -1) + eps) * weight`, worked out in float32 and rounded to x's type."""
    if type(eps) is float and (y := _rms_norm.attempt(x, weight, eps)) is not None:
        return y
    check_tensor(x, "x", RESULTS)
    return _rms_norm(x, _checked_weight(x, weight, eps), float(eps))


def add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor | None = None, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """`x + residual` and its `rms_norm`, in one pass."""
    if type(eps) is float and (both := _add_rms_norm.attempt(x, residual, weight, eps)):
        return both
    x, residual = terms(x, residual, "residual")
    if residual.shape != x.shape:
        raise ValueError(f"residual has shape {tuple(residual.shape)}, but x has {tuple(x.shape)}")
    return _add_rms_norm(x, residual, _checked_weight(x, weight, eps), float(eps))


class RMSNorm(torch.nn.RMSNorm):
    """`torch.nn.RMSNorm`, with its arguments and its state dict, on ridgeline's kernels."""

    def forward(self, x: Tensor) -> Tensor:
        check_tensor(x, "x", RESULTS)
        shape = self.normalized_shape
        if x.shape[-len(shape) :] != shape:
            raise ValueError(f"x has shape {tuple(x.shape)}, which does not end in {shape}")
        eps = 2.0**-23 if self.eps is None else self.eps  # That of float32.
        if len(shape) == 1:
            return rms_norm(x, self.weight, eps)
        weight = None if self.weight is None else self.weight.flatten()
        return rms_norm(x.flatten(-len(shape)), weight, eps).view(x.shape)
