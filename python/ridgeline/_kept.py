"""Packed copies of values that are not being trained, and when they are out of date.

Packing moves twice the bytes that a product with few tokens does, so its result is worth keeping.
PyTorch's count of a tensor's changes misses fused optimisers and writes through `.data`. So every
copy also expires at any optimiser's step, and at any gradient of blocks.
"""

import functools
import weakref

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from ridgeline import _C
from ridgeline._plans import Plan, attached, own
from ridgeline._state import capturing

# What may rely on a kept copy. A layer stands in for `nn.Linear`, whose weights people write in
# every way, so it packs at each call that runs Python, and keeps the result only for replays.
NEVER, FOR_GRAPHS, UNTIL_CHANGED = range(3)

Stamp = tuple[int, int, int]

_epoch = 0
_graphs_train = False  # A replay can then change any tensor, and no Python runs to see it.
_in_graphs: weakref.WeakSet["Copy"] = weakref.WeakSet()


class Copy:
    def __init__(self, plan: Plan, values: Tensor) -> None:
        self.stamp: Stamp | None = None
        self.streams: set[int] = set()  # Those on which the packing is ordered before new work.
        if not values.is_cuda:
            self._memory = values.new_empty(plan.piece_bytes, dtype=torch.uint8)
            self.pieces = self._memory.data_ptr()
            return
        # Not from PyTorch, whose compiler warms up in a pool in which nothing may outlive a call.
        try:
            handle, self.pieces = _C.allocate(values, plan.piece_bytes)
        except MemoryError:
            torch.cuda.empty_cache()
            handle, self.pieces = _C.allocate(values, plan.piece_bytes)
        own(self, handle)

    def serves(self, values: Tensor, stream: int) -> bool:
        return self.stamp == _stamp_of(values) and stream in self.streams

    def note_filled(self, values: Tensor, stream: int) -> None:
        if (stamp := _stamp_of(values)) != self.stamp:
            self.stamp, self.streams = stamp, set()
        self.streams.add(stream)


def _stamp_of(values: Tensor) -> Stamp:
    return values.data_ptr(), values._version, _epoch


def _copies_of(values: Tensor) -> weakref.WeakKeyDictionary[Plan, Copy]:
    derived, key = attached(values), (values.storage_offset(), values.numel(), values.dtype)
    if (copies := derived.get(key)) is None:
        copies = derived.setdefault(key, weakref.WeakKeyDictionary())
    return copies  # type: ignore[no-any-return]


def for_call(plan: Plan, values: Tensor) -> Copy | None:
    """The copy, which may be out of date, or None if the caller must pack for itself."""
    if _graphs_train or values.is_inference() or not values.is_contiguous():
        return None
    copies = _copies_of(values)
    if (copy := copies.get(plan)) is None:
        _watch_optimizers()
        copy = copies.setdefault(plan, Copy(plan, values))
    return copy


def for_graph(plan: Plan, values: Tensor, indices: Tensor) -> Copy | None:
    """A capture can use only a copy that an earlier call has filled."""
    copy = _copies_of(values).get(plan)
    if _graphs_train or copy is None or copy.stamp != _stamp_of(values):
        return None
    if copy not in _in_graphs:
        _in_graphs.add(copy)
        # Other values must not get this address while the compiler could match the recording.
        weakref.finalize(indices, id, values.untyped_storage())
    return copy


def is_plain(x: Tensor) -> bool:
    """Whether x has a storage of its own, with something in it."""
    return type(x) in (Tensor, torch.nn.Parameter) and x.layout is torch.strided and not x.is_meta


def refresh(values: Tensor) -> None:
    """Expires the copies of these values. Those that a CUDA graph reads are filled at once."""
    if not is_plain(values):
        return
    for plan, copy in list(_copies_of(values).items()):
        copy.stamp = None
        if copy in _in_graphs:
            _C.spmm_pack(plan.handle, values, copy.pieces)
            _, stream, captured = _C.site_of(values)
            if not captured:
                copy.note_filled(values, stream)


def expire_all() -> None:
    global _epoch, _graphs_train
    _epoch += 1
    _graphs_train = _graphs_train or capturing()


def _after_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    if torch.compiler.is_compiling():  # A compiled step counts its changes.
        return
    expire_all()
    if _in_graphs:
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                refresh(parameter)


@functools.cache
def _watch_optimizers() -> None:
    register_optimizer_step_post_hook(_after_step)
