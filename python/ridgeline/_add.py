"""Addition, element by element."""

from typing import Any

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import check_tensor, terms
from ridgeline._operator import Gradients, Operator


def _new_sum(x: Tensor, y: Tensor) -> Tensor:
    """Laid out as x is, if that has no gaps."""
    return torch.empty_like(x)


def _into_kernel(x: Tensor, y: Tensor, out: Tensor) -> None:
    try:
        _C.add_into(x, y, out)
    except ValueError as error:
        raise ValueError(f"out cannot take the sum z, as {error}") from None


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    """The gradient depends on no input."""


def _backward(ctx: Any, dz: Tensor) -> Gradients:
    return dz, dz


_add = Operator("add(Tensor x, Tensor y) -> Tensor", _C.add, _new_sum, _save, _backward)
_add_into = Operator(
    "add_into(Tensor x, Tensor y, Tensor(a!) out) -> ()", _into_kernel, lambda x, y, out: None
)


def _broadcast(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    for back in range(1, min(x.dim(), y.dim()) + 1):
        left, right = x.shape[-back], y.shape[-back]
        if left != right and left != 1 and right != 1:
            raise ValueError(
                f"y has shape {tuple(y.shape)}, which does not broadcast with x's {tuple(x.shape)}"
            )
    return tuple(torch.broadcast_tensors(x, y))


def add(x: Tensor, y: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`x + y`, with broadcasting. `out` may be x or y itself, and then there is no gradient."""
    if out is None and (z := _add.attempt(x, y)) is not None:
        return z
    x, y = terms(x, y, "y")
    if x.shape != y.shape:
        x, y = _broadcast(x, y)
    if out is None:
        return _add(x, y)
    check_tensor(out, "out", (x.dtype,))
    if out.shape != x.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the sum has {tuple(x.shape)}")
    if torch.is_grad_enabled() and (x.requires_grad or y.requires_grad or out.requires_grad):
        raise NotImplementedError("ridgeline's add has no gradient when it is given out")
    _add_into(x, y, out)
    if not torch.compiler.is_compiling():
        torch.autograd.graph.increment_version(out)
    return out
