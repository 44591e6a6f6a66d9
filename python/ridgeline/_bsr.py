"""Checks and builds plain BSR arrays, with PyTorch's own operations."""

from numbers import Integral

import torch
from torch import Tensor

from ridgeline._checks import FLOATS, check_tensor

MAX_EXTENT = 1 << 28
INDICES = (torch.int32, torch.int64)

Arrays = tuple[Tensor, Tensor, Tensor]  # crow_indices, col_indices, values.
Block = int | tuple[int, int]


def side_of(block: Block) -> int:
    """A square pair will do, so that a matrix's `block` can be passed on."""
    if isinstance(block, tuple) and len(block) == 2 and block[0] == block[1]:
        block = block[0]
    if not isinstance(block, int):
        raise TypeError(f"block is {block!r}, and must be an integer or two equal ones")
    if block <= 0 or block % 16:
        raise ValueError(f"block is {block}, and must be a multiple of 16, such as 64")
    return block


def checked_shape(shape: tuple[int, ...], name: str) -> tuple[int, int]:
    if len(shape) != 2 or not all(isinstance(n, Integral) and 0 <= n <= MAX_EXTENT for n in shape):
        raise ValueError(f"{name} is {tuple(shape)}, and must be two sizes of up to 2**28")
    return int(shape[0]), int(shape[1])


def grid_of(shape: tuple[int, ...], block: tuple[int, ...]) -> tuple[int, int]:
    """How many block rows and block columns there are."""
    return -(-shape[0] // block[0]), -(-shape[1] // block[1])


def block_rows(crow: Tensor) -> Tensor:
    """That of each stored block."""
    return torch.repeat_interleave(crow.diff().long())


def offsets_of(rows: Tensor, count: int) -> Tensor:
    """The inverse of `block_rows`, for `count` block rows."""
    return torch.searchsorted(rows.contiguous(), torch.arange(count + 1, device=rows.device))


def check_arrays(crow: Tensor, col: Tensor, values: Tensor, shape: tuple[int, ...]) -> None:
    check_tensor(crow, "crow_indices", INDICES, 1)
    check_tensor(col, "col_indices", INDICES, 1)
    check_tensor(values, "values", FLOATS, 3)
    checked_shape(shape, "shape")
    blocks, height, width = values.shape
    if min(height, width) == 0 or height % 16 or width % 16:
        raise ValueError(f"values has blocks of {height} x {width}; both must be multiples of 16")
    down, across = grid_of(shape, (height, width))
    if len(col) != blocks:
        raise ValueError(f"col_indices has {len(col)} entries, but values has {blocks} blocks")
    if len(crow) != down + 1:
        raise ValueError(
            f"crow_indices has {len(crow)} entries, but {shape[0]} rows need {down + 1}"
        )
    crow, col = crow.cpu().long(), col.cpu().long()
    if crow[0] != 0 or crow[-1] != blocks or (crow.diff() < 0).any():
        raise ValueError(f"crow_indices must rise from 0 to {blocks}, the number of blocks")
    if len(outside := col[(col < 0) | (col >= across)]):
        raise ValueError(f"col_indices holds {outside[0]}, but there are {across} block columns")
    if len((block_rows(crow) * across + col).unique()) != blocks:
        raise ValueError("col_indices names a block twice in one row")


def tiles_of(w: Tensor, block: int) -> Tensor:
    """A dense matrix as (block rows, block columns, block, block), padded with zeros."""
    down, across = grid_of(w.shape, (block, block))
    if w.shape != (down * block, across * block):
        w = torch.nn.functional.pad(w, (0, -w.shape[1] % block, 0, -w.shape[0] % block))
    return w.reshape(down, block, across, block).transpose(1, 2)


def indices_of(mask: Tensor) -> tuple[Tensor, Tensor]:
    """For a mask with an element for each block."""
    rows, col = mask.nonzero().unbind(1)
    return offsets_of(rows, len(mask)), col


def from_entries(
    rows: Tensor, cols: Tensor, entries: Tensor, shape: tuple[int, ...], block: int
) -> Arrays:
    """Stores each block that holds an entry. Duplicates are summed."""
    down, across = grid_of(shape, (block, block))
    places, slots = (rows // block * across + cols // block).unique(return_inverse=True)
    values = entries.new_zeros((len(places), block, block))
    values = values.index_put((slots, rows % block, cols % block), entries, accumulate=True)
    return offsets_of(places // across, down), places % across, values


def to_dense(crow: Tensor, col: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    _, height, width = values.shape
    down, across = grid_of(shape, (height, width))
    dense = values.new_zeros((down, height, across, width))
    dense[block_rows(crow), :, col.long()] = values
    return dense.view(down * height, across * width)[: shape[0], : shape[1]].contiguous()


def in_order(crow: Tensor, col: Tensor, values: Tensor) -> Arrays:
    """With each row's blocks sorted by column. The arrays are new."""
    order = (block_rows(crow) * MAX_EXTENT + col).argsort()
    return crow.clone(), col[order], values[order]
