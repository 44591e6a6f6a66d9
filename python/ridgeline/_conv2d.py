"""Convolution."""

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import check_same_dtype, check_vector, factor
from ridgeline._operator import Operator


def _output_size(x: Tensor, w: Tensor, geometry: list[int]) -> tuple[int, int]:
    (_, _, height, width), (_, _, rows, cols) = x.shape, w.shape
    down, across, top, left, row_gap, col_gap = geometry
    return (
        (height + 2 * top - row_gap * (rows - 1) - 1) // down + 1,
        (width + 2 * left - col_gap * (cols - 1) - 1) // across + 1,
    )


def _new_images(x: Tensor, w: Tensor, bias: Tensor | None, geometry: list[int]) -> Tensor:
    shape = (x.shape[0], w.shape[0], *_output_size(x, w, geometry))
    return torch.empty(*shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)


# The geometry is the stride, the padding and the dilation, each as height and width.
_convolve = Operator(
    "conv2d(Tensor x, Tensor w, Tensor? bias, int[] geometry) -> Tensor",
    _C.conv2d,
    _new_images,
)

Pair = int | tuple[int, ...]


def _pair(value: Pair, name: str, least: int) -> list[int]:
    if type(value) is int and value >= least:
        return [value, value]
    pair = list(value) if isinstance(value, tuple | list) else [value, value]
    if len(pair) != 2 or not (isinstance(pair[0], int) and isinstance(pair[1], int)):
        raise TypeError(f"{name} is {value!r}, and must be one or two integers")
    if min(pair) < least:
        raise ValueError(f"{name} is {value}, and must be at least {least}")
    return pair


def conv2d(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
) -> Tensor:
    """Convolves a batch of images as PyTorch does, with one group. It has no gradient.

    The result is `channels_last`. An x or a w that is not is copied first.
    """
    geometry = _pair(stride, "stride", 1) + _pair(padding, "padding", 0)
    geometry += _pair(dilation, "dilation", 1)
    if (y := _convolve.attempt(x, w, bias, geometry)) is not None:
        return y
    x, w = factor(x, "x", 4), factor(w, "w", 4)
    check_same_dtype(w, "w", x, "x")
    if w.shape[1] != x.shape[1]:
        raise ValueError(f"w has {w.shape[1]} input channels, but x has {x.shape[1]}")
    check_vector(bias, "bias", w.shape[0])
    height, width = _output_size(x, w, geometry)
    if height < 1 or width < 1:
        raise ValueError(
            f"w's filters of {tuple(w.shape[2:])} reach past x's padded images "
            f"of {tuple(x.shape[2:])}"
        )
    return _convolve(x, w, bias, geometry)
