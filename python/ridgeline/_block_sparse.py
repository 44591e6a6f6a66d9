"""The block-sparse matrix, and the functions that multiply it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ridgeline import _bsr, _kept
from ridgeline._checks import (
    FLOATS,
    RESULTS,
    check_dtype,
    check_same_dtype,
    check_tensor,
    check_vector,
    check_width,
    factor,
    is_single,
)
from ridgeline._plans import pattern_of
from ridgeline._spmm import product, sampled
from ridgeline._state import capturing


def own_indices(indices: Tensor, device: torch.device) -> Tensor:
    """A copy whose changes PyTorch counts, even under inference mode."""
    with torch.inference_mode(False):
        return indices.to(device, torch.int32, copy=True).contiguous()


class BlockSparse:
    """A matrix in block compressed row form, with blocks whose sides are multiples of 16.

    The arrays are those of `torch.sparse_bsr_tensor`. `values` is shared, and gets gradients if it
    requires them; the indices are copied. Where edge blocks reach past `shape`, the excess is
    ignored.
    """

    crow_indices: Tensor
    col_indices: Tensor
    values: Tensor
    shape: tuple[int, int]
    _keep: int  # What may rely on a packed copy of `values`.

    def __init__(
        self, crow_indices: Tensor, col_indices: Tensor, values: Tensor, shape: tuple[int, ...]
    ) -> None:
        _bsr.check_arrays(crow_indices, col_indices, values, shape)
        self.crow_indices = own_indices(crow_indices, values.device)
        self.col_indices = own_indices(col_indices, values.device)
        self.values, self.shape, self._keep = values, (int(shape[0]), int(shape[1])), _kept.NEVER
        if torch.compiler.is_compiling():  # Compiled code reuses memory unseen.
            return
        self._keep = _kept.UNTIL_CHANGED
        self._read_indices()
        if values.is_cuda:
            from torch._dynamo import mark_static_address  # It takes a second to import.

            # Or the compiler's CUDA graphs would copy them, and the copies cannot be read.
            for array in (self.crow_indices, self.col_indices, values):
                mark_static_address(array, guard=False)

    @staticmethod
    def _unchecked(
        crow: Tensor, col: Tensor, values: Tensor, shape: tuple[int, int], keep: int
    ) -> "BlockSparse":
        a = object.__new__(BlockSparse)
        a.crow_indices, a.col_indices, a.values = crow, col, values
        a.shape, a._keep = shape, keep
        return a

    @staticmethod
    def _made(arrays: _bsr.Arrays, shape: tuple[int, ...]) -> "BlockSparse":
        crow, col, values = arrays
        if values.is_inference():  # Its changes are not counted, so no packed copy could be kept.
            with torch.inference_mode(False):
                values = values.clone()
        return BlockSparse(crow, col, values, shape)

    @staticmethod
    def from_dense(w: Tensor, block: _bsr.Block, *, mask: Tensor | None = None) -> "BlockSparse":
        """Copies the blocks of w that are not all zero, or those that a mask of blocks picks."""
        check_tensor(w, "w", FLOATS, 2)
        block = _bsr.side_of(block)
        tiles = _bsr.tiles_of(w.detach(), block)
        if mask is None:
            mask = (tiles != 0).any(3).any(2)
        check_tensor(mask, "mask", (torch.bool,))
        if mask.shape != tiles.shape[:2]:
            raise ValueError(
                f"mask has shape {tuple(mask.shape)}, but w has {tuple(tiles.shape[:2])} blocks"
            )
        mask = mask.to(w.device)
        return BlockSparse._made((*_bsr.indices_of(mask), tiles[mask].contiguous()), w.shape)

    @staticmethod
    def from_torch(tensor: Tensor, block: _bsr.Block | None = None) -> "BlockSparse":
        """Copies a BSR tensor. With `block`, it re-blocks a sparse tensor of any layout."""
        if not isinstance(tensor, Tensor) or tensor.layout is torch.strided:
            raise TypeError("tensor must be a sparse tensor; for a dense one, use from_dense")
        _bsr.checked_shape(tensor.shape, "tensor's shape")
        check_dtype(tensor.dtype, "tensor", FLOATS)
        if tensor.dense_dim():
            raise ValueError("tensor has a dense dimension, and must be sparse in both")
        tensor = tensor.detach()
        if block is None:
            if tensor.layout is not torch.sparse_bsr:
                raise ValueError(f"tensor is {tensor.layout}, so block must be given")
            values = tensor.values().clone(memory_format=torch.contiguous_format)
            if values.shape[1] % 16 or values.shape[2] % 16:
                raise ValueError(
                    f"tensor has blocks of {tuple(values.shape[1:])}, whose sides are not "
                    "multiples of 16, so block must be given"
                )
            arrays = (tensor.crow_indices(), tensor.col_indices(), values)
        else:
            block = _bsr.side_of(block)
            entries = tensor.to_sparse_coo().coalesce()
            rows, cols = entries.indices()
            arrays = _bsr.from_entries(rows, cols, entries.values(), tensor.shape, block)
        return BlockSparse._made(arrays, tensor.shape)

    @staticmethod
    def from_scipy(matrix: Any, block: _bsr.Block) -> "BlockSparse":
        """Copies a SciPy sparse matrix or array to the CPU. Integers become float64."""
        if not hasattr(matrix, "tocoo"):
            raise TypeError(f"matrix must be SciPy's and sparse, not {type(matrix).__name__}")
        _bsr.checked_shape(matrix.shape, "matrix's shape")
        block = _bsr.side_of(block)
        coo = matrix.tocoo()
        entries = torch.tensor(coo.data.astype(float) if coo.dtype.kind in "biu" else coo.data)
        check_dtype(entries.dtype, "matrix", FLOATS)
        rows, cols = (torch.tensor(index, dtype=torch.int64) for index in (coo.row, coo.col))
        return BlockSparse._made(
            _bsr.from_entries(rows, cols, entries, coo.shape, block), coo.shape
        )

    def to_dense(self) -> Tensor:
        return _bsr.to_dense(self.crow_indices, self.col_indices, self.values, self.shape)

    def to_torch(self) -> Tensor:
        """A BSR tensor with copies of the arrays. PyTorch needs the blocks to divide the shape."""
        if self.shape[0] % self.block[0] or self.shape[1] % self.block[1]:
            raise ValueError(
                f"blocks of {self.block} do not divide the shape {self.shape}, as PyTorch needs; "
                "use to_scipy or to_dense"
            )
        arrays = _bsr.in_order(self.crow_indices, self.col_indices, self.values.detach())
        return torch.sparse_bsr_tensor(*arrays, self.shape, check_invariants=False)

    def to_scipy(self) -> Any:
        """A `bsr_array`, or a `csr_array` if blocks reach past the edge. 16 bits become float32."""
        import scipy.sparse

        crow, col, values = (
            array.cpu()
            for array in _bsr.in_order(self.crow_indices, self.col_indices, self.values.detach())
        )
        values = values.to(torch.promote_types(values.dtype, torch.float32))
        down, across = _bsr.grid_of(self.shape, self.block)
        padded = (down * self.block[0], across * self.block[1])
        matrix = scipy.sparse.bsr_array((values.numpy(), col.numpy(), crow.numpy()), shape=padded)
        return matrix if padded == self.shape else matrix.tocsr()[: self.shape[0], : self.shape[1]]

    def to(self, *args: Any, **kwargs: Any) -> "BlockSparse":
        """As `Tensor.to`: on another device, or with values of another type."""
        values = self.values.to(*args, **kwargs)
        if values is self.values:
            return self
        return BlockSparse._made((self.crow_indices, self.col_indices, values), self.shape)

    def with_values(self, values: Tensor) -> "BlockSparse":
        """The same pattern, and its plans, with other values. It is cheap, and can be compiled."""
        check_tensor(values, "values", FLOATS)
        if values.shape != self.values.shape:
            raise ValueError(
                f"values has shape {tuple(values.shape)}, and must have {tuple(self.values.shape)}"
            )
        if values.device != self.device:
            raise ValueError(f"values is on {values.device}, but the pattern is on {self.device}")
        return BlockSparse._unchecked(
            self.crow_indices, self.col_indices, values, self.shape, _kept.NEVER
        )

    def refresh(self) -> None:
        """Call this after a write to the arrays that PyTorch cannot see, as one through `.data`."""
        self._read_indices()
        _kept.refresh(self.values)

    def _read_indices(self) -> None:
        """With them on the host, a plan can be made even while a CUDA graph is captured."""
        if _kept.is_plain(self.crow_indices) and not capturing():
            shape = (*self.shape, *self.values.shape)
            pattern_of(self.crow_indices, self.col_indices, shape, captured=False, reread=True)

    @property
    def block(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[2]

    @property
    def density(self) -> float:
        """The share of the blocks that are stored."""
        down, across = _bsr.grid_of(self.shape, self.block)
        return len(self.values) / max(down * across, 1)

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    def device(self) -> torch.device:
        return self.values.device

    def __repr__(self) -> str:
        return (
            f"BlockSparse(shape={self.shape}, block={self.block}, density={self.density:.3g}, "
            f"dtype={self.dtype}, device={self.device})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockSparse, (self.crow_indices, self.col_indices, self.values, self.shape)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """This also keeps `nn.TransformerEncoderLayer` from giving `weight` to its fused kernel."""
        if function is torch.nn.functional.linear and len(args) >= 2:
            return layer_linear(*args, **(kwargs or {}))
        return NotImplemented


def _check_matrix(a: BlockSparse) -> None:
    if not isinstance(a, BlockSparse):
        raise TypeError(f"a must be a ridgeline.BlockSparse, not {type(a).__name__}")


def _arguments(x: Tensor, a: BlockSparse, bias: Tensor | None, is_linear: bool) -> tuple[Any, ...]:
    _check_matrix(a)
    values, (rows, cols) = a.values, a.shape
    keep = _kept.NEVER if values.requires_grad and torch.is_grad_enabled() else a._keep
    return x, values, a.crow_indices, a.col_indices, bias, rows, cols, False, is_linear, keep


def spmm(a: BlockSparse, x: Tensor) -> Tensor:
    """`a @ x`, for a matrix or a vector x. The blocks are rounded to x's type."""
    is_vector = isinstance(x, Tensor) and x.dim() == 1
    if (y := product.attempt(*_arguments(x, a, None, is_vector))) is not None:
        return y
    x = factor(x, "x")
    if x.dim() not in (1, 2) or x.shape[0] != a.shape[1]:
        raise ValueError(
            f"x has shape {tuple(x.shape)}, but a needs a matrix or vector of {a.shape[1]} rows"
        )
    return product(*_arguments(x, a, None, is_vector))


def linear(x: Tensor, a: BlockSparse, bias: Tensor | None = None) -> Tensor:
    """`x @ a.T + bias`, for x with any leading dimensions. The blocks are rounded to x's type."""
    if (y := product.attempt(*_arguments(x, a, bias, True))) is not None:
        return y
    x = factor(x, "x")
    check_width(x.shape, "x", a.shape[1], "a")
    check_vector(bias, "bias", a.shape[0])
    return product(*_arguments(x, a, bias, True))


def layer_linear(x: Tensor, a: BlockSparse, bias: Tensor | None = None) -> Tensor:
    """`linear`, which also takes float32."""
    return linear(x.bfloat16(), a, bias).float() if is_single(x) else linear(x, a, bias)


def sddmm(a: BlockSparse, x: Tensor, y: Tensor, *, dtype: torch.dtype | None = None) -> Tensor:
    """The blocks of `x @ y.T` that a stores, shaped as `a.values`. It has no gradient."""
    _check_matrix(a)
    x, y = factor(x, "x", 2), factor(y, "y", 2)
    check_same_dtype(y, "y", x, "x")
    check_width(y.shape, "y", x.shape[1], "x")
    if (x.shape[0], y.shape[0]) != a.shape:
        raise ValueError(f"x and y have {x.shape[0]} and {y.shape[0]} rows, but a is {a.shape}")
    dtype = x.dtype if dtype is None else dtype
    check_dtype(dtype, "dtype", RESULTS)
    return sampled(x, y, a.crow_indices, a.col_indices, *a.block, dtype, False)
