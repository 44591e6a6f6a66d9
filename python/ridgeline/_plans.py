"""The schedules of block-sparse products, made at a pattern's first use.

Operations take plain tensors, so that they can be traced. What is derived from a tensor hangs on
its storage, whose Python object PyTorch keeps for as long as the memory, and so dies with it.
"""

import weakref
from typing import Any

import torch
from torch import Tensor

from ridgeline import _C
from ridgeline._state import capturing, version

_unreleased: list[int] = []

# What CUDA graphs read lives as long as the process, for nothing tells when a graph dies. The
# compiler takes a recording to be valid while its inputs' addresses are the same, so the memory of
# the indices is held too, and no other pattern can come to lie there.
_in_graphs: dict["Pattern", torch.UntypedStorage] = {}


def _release_when_safe(handle: int) -> None:
    """Freeing waits for the GPU, which would spoil a capture that a collection happens to hit."""
    _unreleased.append(handle)
    while _unreleased and not capturing():
        _C.release(_unreleased.pop())


def own(owner: object, handle: int) -> None:
    """Releases a C++ object when `owner` dies."""
    finalizer: Any = weakref.finalize(owner, _release_when_safe, handle)
    finalizer.atexit = False  # CUDA may be gone by then.


def attached(tensor: Tensor) -> dict[Any, Any]:
    """What has been derived from the tensor's memory."""
    storage: Any = tensor.untyped_storage()
    try:
        derived: dict[Any, Any] = storage._ridgeline
    except AttributeError:
        derived = vars(storage).setdefault("_ridgeline", {})
    return derived


class Plan:
    """Of `spmm`, for one type and orientation. It holds no values."""

    def __init__(self, handle: int, piece_bytes: int, unpacked_tokens: int) -> None:
        self.handle, self.piece_bytes = handle, piece_bytes
        self.unpacked_tokens = unpacked_tokens  # Up to these, a layer reads its blocks as they are.
        own(self, handle)


class Pattern:
    """Where a matrix has its blocks, on the host, and the plans for that."""

    def __init__(self, crow: Tensor, col: Tensor, shape: tuple[int, ...]) -> None:
        """`shape` is the matrix's, and then that of its values."""
        rows, cols, blocks, height, width = shape
        self.crow, self.col = (x.to("cpu", torch.int32).contiguous().clone() for x in (crow, col))
        if self.crow.shape != (-(-rows // height) + 1,) or self.col.shape != (blocks,):
            raise ValueError("crow_indices and col_indices do not fit the shape and the values")
        addresses = (self.crow.data_ptr(), self.col.data_ptr())
        self._numbers = (rows, cols, height, width, blocks, *addresses)
        # By device too, since values may be moved without their indices.
        self._plans: dict[tuple[int, torch.dtype, bool], Plan] = {}
        self._sampled: dict[int, int] = {}
        self.stamp: tuple[object, ...] = ()

    def spmm(self, x: Tensor, device: int, transpose: bool) -> Plan:
        """For x's type, and its device."""
        key = (device, x.dtype, transpose)
        if (plan := self._plans.get(key)) is None:
            plan = self._plans.setdefault(key, Plan(*_C.spmm_plan(x, self._numbers, transpose)))
        return plan

    def sddmm(self, x: Tensor, device: int) -> int:
        if device not in self._sampled:
            handle = _C.sddmm_plan(x, self._numbers)
            own(self, handle)
            self._sampled[device] = handle
        return self._sampled[device]

    def predicted_seconds(self, tokens: int) -> float:
        """Of a linear layer on an H100, by the cost model that picks the kernels."""
        return _C.predict(self._numbers, tokens) * 1e-9


def pattern_of(
    crow: Tensor, col: Tensor, shape: tuple[int, ...], captured: bool, reread: bool = False
) -> Pattern:
    """The indices are read again with `reread`, and after a change that PyTorch has counted."""
    patterns = attached(crow)
    key = (crow.data_ptr(), col.data_ptr(), shape)
    stamp = (col.untyped_storage(), version(crow), version(col))
    known: Pattern | None = patterns.get(key)
    if known is None or known.stamp != stamp or reread:
        if captured:
            raise RuntimeError(
                "the indices of a block-sparse matrix cannot be read while a CUDA graph is "
                "captured; after moving or writing to them, call eval(), train() or refresh()"
            )
        found = Pattern(crow, col, shape)
        # Loading a state dict or broadcasting buffers writes the same indices again.
        if known is None or not (found.crow.equal(known.crow) and found.col.equal(known.col)):
            known = patterns[key] = found
        known.stamp = stamp
    if captured:
        _in_graphs[known] = crow.untyped_storage()
    return known
