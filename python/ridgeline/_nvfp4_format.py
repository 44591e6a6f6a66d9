"""NVFP4 arrays: as checkpoints hold them, and packed for the kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._checks import RESULTS, check_dtype, check_tensor
from ridgeline._operator import Operator
from ridgeline._state import capturing, version

BLOCK = 16
SCALE = torch.float8_e4m3fn

# Packed weights are tiles of 32 x 128 at 4.5 bits, and then the global scale. As bytes, that
# is out of the reach of `Module.to(dtype)`.
_TILE_BYTES = 32 * 128 * 9 // 16
_TAIL_BYTES = 16


Arrays = tuple[Tensor, Tensor, Tensor]  # Codes, scales as bytes, and the global scale.


def packed_bytes(rows: int, cols: int) -> int:
    return (rows + 31) // 32 * ((cols + 127) // 128) * _TILE_BYTES + _TAIL_BYTES


def _new_arrays(x: Tensor, global_scale: Tensor | None = None) -> Arrays:
    *leading, cols = x.shape
    return (
        x.new_empty((*leading, cols // 2), dtype=torch.uint8),
        x.new_empty((*leading, cols // BLOCK), dtype=torch.uint8),
        x.new_empty((), dtype=torch.float32),
    )


def _quantize_kernel(x: Tensor, global_scale: Tensor | None) -> Arrays:
    arrays = _new_arrays(x)
    if global_scale is not None:
        arrays[2].copy_(global_scale)
    _C.nvfp4_quantize(x, *arrays, global_scale is not None)
    return arrays


def _new_dense(codes: Tensor, scales: Tensor, global_scale: Tensor, dtype: torch.dtype) -> Tensor:
    return codes.new_empty((*codes.shape[:-1], 2 * codes.shape[-1]), dtype=dtype)


def _new_packed(codes: Tensor, *_: Tensor) -> Tensor:
    return codes.new_empty(packed_bytes(codes.shape[0], 2 * codes.shape[1]))


def _pack_kernel(codes: Tensor, scales: Tensor, global_scale: Tensor) -> Tensor:
    packed = _new_packed(codes)
    _C.nvfp4_pack(codes, scales, global_scale, packed)
    packed[-_TAIL_BYTES:].view(torch.float32).copy_(global_scale)
    return packed


_quantized = Operator(
    "nvfp4_quantize(Tensor x, Tensor? global_scale) -> (Tensor, Tensor, Tensor)",
    _quantize_kernel,
    _new_arrays,
)
_dequantized = Operator(
    "nvfp4_dequantize(Tensor codes, Tensor scales, Tensor global_scale, ScalarType dtype) "
    "-> Tensor",
    _C.nvfp4_dequantize,
    _new_dense,
)
_packed = Operator(
    "nvfp4_pack(Tensor codes, Tensor scales, Tensor global_scale) -> Tensor",
    _pack_kernel,
    _new_packed,
)


def _check_global_scale(global_scale: Tensor) -> None:
    check_tensor(global_scale, "global_scale", (torch.float32,))
    if global_scale.numel() != 1:
        raise ValueError(f"global_scale has {global_scale.numel()} elements, and must have one")


class Quantized:
    """An NVFP4 tensor. An element is its code, times its block's scale, times the global scale.

    `codes` is uint8 of shape (..., K / 2), with the even element in the low nibble. `scales` is
    float8_e4m3fn of shape (..., K / 16), and `global_scale` is one float32. They are shared.
    """

    def __init__(self, codes: Tensor, scales: Tensor, global_scale: Tensor) -> None:
        check_tensor(codes, "codes", (torch.uint8,))
        check_tensor(scales, "scales", (SCALE, torch.uint8))
        _check_global_scale(global_scale)
        if scales.dim() == 0 or codes.shape != (*scales.shape[:-1], 8 * scales.shape[-1]):
            raise ValueError(
                f"codes has shape {tuple(codes.shape)} and scales {tuple(scales.shape)}, "
                "but each scale needs 8 bytes of codes"
            )
        for name, array in (("scales", scales), ("global_scale", global_scale)):
            if array.device != codes.device:
                raise ValueError(f"{name} is on {array.device}, but codes is on {codes.device}")
        # Scales are kept as bytes, which the compiler can pass on any GPU.
        self._arrays = (codes, scales.view(torch.uint8), global_scale.reshape(()))
        self._weights: tuple[tuple[int | None, ...], Weights] | None = None
        self.shape = (*codes.shape[:-1], 2 * codes.shape[-1])

    @property
    def codes(self) -> Tensor:
        return self._arrays[0]

    @property
    def scales(self) -> Tensor:
        return self._arrays[1].view(SCALE)

    @property
    def global_scale(self) -> Tensor:
        return self._arrays[2]

    @property
    def device(self) -> torch.device:
        return self.codes.device

    def to(self, device: torch.device | str) -> "Quantized":
        return Quantized(*(array.to(torch.device(device)) for array in self._arrays))

    def _as_weights(self) -> "Weights":
        """Packed at the first use, and again after a change that PyTorch counts."""
        if torch.compiler.is_compiling() or type(self.codes) is not Tensor:
            return Weights(self)
        codes, scales, global_scale = self._arrays
        stamp = (version(codes), version(scales), version(global_scale))
        if self._weights is not None and self._weights[0] == stamp:
            return self._weights[1]
        weights = Weights(self)
        if None in stamp or capturing():
            return weights
        if self._weights is not None:  # A CUDA graph may know the old address.
            with torch.inference_mode():
                self._weights[1]._packed.copy_(weights._packed)
            weights = self._weights[1]
        if self.codes.is_cuda:  # Any stream may use them next.
            torch.cuda.current_stream(self.device).synchronize()
        self._weights = (stamp, weights)
        return weights

    def __repr__(self) -> str:
        return f"Quantized(shape={self.shape}, device={self.device})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantized, tuple(array.detach() for array in self._arrays)


class Weights:
    """A copy of a matrix with a row for each output, in the order in which the kernels read it."""

    def __init__(self, q: Quantized) -> None:
        if not isinstance(q, Quantized):
            raise TypeError(f"q must be a ridgeline.nvfp4.Quantized, not {type(q).__name__}")
        if len(q.shape) != 2:
            raise ValueError(f"q has shape {q.shape}, and must have 2 dimensions")
        self._packed = _packed(*q._arrays[:2], q.global_scale.detach())
        self.shape = (q.shape[0], q.shape[1])

    @staticmethod
    def _sharing(packed: Tensor, shape: tuple[int, int]) -> "Weights":
        weights = object.__new__(Weights)
        weights._packed, weights.shape = packed, shape
        return weights

    @property
    def device(self) -> torch.device:
        return self._packed.device

    def unpack(self) -> Quantized:
        """The same values, as plain arrays. They pass through the host."""
        if self._packed.is_meta:
            return Quantized(*_new_arrays(self._packed.new_empty(self.shape)))
        packed = self._packed.cpu()
        codes, scales, _ = _new_arrays(packed[:1].expand(self.shape))
        global_scale = packed[-_TAIL_BYTES:].view(torch.float32)[0].clone()
        _C.nvfp4_unpack(codes, scales, global_scale, packed)
        return Quantized(codes, scales, global_scale).to(self.device)

    def __repr__(self) -> str:
        return f"Weights(shape={self.shape}, device={self.device})"

    def __reduce__(self) -> tuple[Any, ...]:
        """The packed order may change, so it is never stored."""
        return Weights, (self.unpack(),)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """As `BlockSparse` does."""
        from ridgeline._nvfp4_products import layer_linear  # It imports this module.

        if function is torch.nn.functional.linear and len(args) >= 2:
            return layer_linear(*args, **(kwargs or {}))
        return NotImplemented

    def __deepcopy__(self, memo: dict[int, Any]) -> "Weights":
        return Weights._sharing(self._packed.clone(), self.shape)


def quantize(x: Tensor, global_scale: Tensor | None = None) -> Quantized:
    """Rounds x to the nearest codes, in blocks of 16 along its last dimension.

    The global scale is max |x| / (6 * 448), unless one is given. There is no gradient.
    """
    check_tensor(x, "x", RESULTS)
    if x.dim() == 0 or x.shape[-1] % BLOCK:
        raise ValueError(f"x has shape {tuple(x.shape)}, and must end in a multiple of {BLOCK}")
    if global_scale is not None:
        _check_global_scale(global_scale)
        global_scale = global_scale.reshape(())
    if not torch.compiler.is_compiling() and torch.is_inference_mode_enabled():
        # Only if PyTorch counts their changes can the arrays' packed copy be kept.
        with torch.inference_mode(False), torch.no_grad():
            return Quantized(*_quantized(x, global_scale))
    return Quantized(*_quantized(x, global_scale))


def dequantize(q: Quantized | Weights, dtype: torch.dtype = torch.float32) -> Tensor:
    """(code * scale) * global scale in float32, rounded to `dtype`."""
    q = q.unpack() if isinstance(q, Weights) else q
    if not isinstance(q, Quantized):
        raise TypeError(f"q must be a ridgeline.nvfp4.Quantized, not {type(q).__name__}")
    check_dtype(dtype, "dtype", RESULTS)
    return _dequantized(*q._arrays, dtype)
