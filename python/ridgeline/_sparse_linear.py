"""The linear layer whose weight is block-sparse."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.types import Device

from ridgeline import _bsr, _kept
from ridgeline._block_sparse import BlockSparse, layer_linear, own_indices
from ridgeline._checks import check_vector

# The state's keys. A parameter called `values` could not be given a parametrization.
ARRAYS = ("crow_indices", "col_indices", "blocks")


def check_density(density: float) -> None:
    if not isinstance(density, float | int):
        raise TypeError(f"density must be a number, not {type(density).__name__}")
    if not 0 < density <= 1:
        raise ValueError(f"density is {density}, and must be above 0 and at most 1")


def _random_mask(down: int, across: int, density: float, seed: int) -> Tensor:
    """Block rows differ by at most one block, so that none is empty while another has two."""
    draw: dict[str, Any] = {"generator": torch.Generator("cpu").manual_seed(seed), "device": "cpu"}
    blocks = max(round(density * down * across), 1)
    counts = blocks // down + (torch.randperm(down, **draw) < blocks % down)
    return torch.rand(down, across, **draw).argsort(1) < counts[:, None]


class BlockSparseLinear(Module):
    """`torch.nn.Linear` with a fixed pattern of blocks.

    The pattern is drawn from `seed` alone, so that all ranks of a job agree on it. The parameters
    are `blocks` and `bias`, and the buffers `crow_indices` and `col_indices`. A float32 input is
    multiplied in bfloat16, as under autocast, and gives float32.
    """

    crow_indices: Tensor
    col_indices: Tensor
    blocks: Parameter
    bias: Parameter | None
    _is_fsdp_managed_module = False  # FSDP sets it. A kept copy would undo the sharding.

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
        *,
        block: _bsr.Block = 64,
        density: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        block = _bsr.side_of(block)
        check_density(density)
        shape = _bsr.checked_shape((out_features, in_features), "(out_features, in_features)")
        if min(shape) == 0:
            raise ValueError(f"(out_features, in_features) is {shape}, and neither may be 0")
        mask = _random_mask(*_bsr.grid_of(shape, (block, block)), density, seed)
        with torch.device("cpu"):
            crow, col = _bsr.indices_of(mask)
        values = torch.empty((len(col), block, block), device=device, dtype=dtype)
        biases = values.new_empty(out_features) if bias else None
        self._adopt(BlockSparse._unchecked(crow, col, values, shape, _kept.NEVER), biases)
        self.reset_parameters()

    @classmethod
    def from_sparse(cls, weight: BlockSparse, bias: Tensor | None = None) -> Self:
        """A layer with copies of a weight of shape (out_features, in_features) and of a bias."""
        if not isinstance(weight, BlockSparse):
            raise TypeError(f"weight must be a ridgeline.BlockSparse, not {type(weight).__name__}")
        check_vector(bias, "bias", weight.shape[0])
        layer = cls.__new__(cls)
        Module.__init__(layer)
        layer._adopt(weight, bias)
        return layer

    @torch.inference_mode(False)
    def _adopt(self, weight: BlockSparse, bias: Tensor | None) -> None:
        self.out_features, self.in_features = weight.shape
        self.blocks = Parameter(weight.values.detach().clone(memory_format=torch.contiguous_format))
        self.register_parameter(
            "bias", None if bias is None else Parameter(bias.detach().to(weight.device, copy=True))
        )
        self._set_indices(weight.crow_indices, weight.col_indices, weight.device)
        self._refresh()

    def _set_indices(self, crow: Tensor, col: Tensor, device: torch.device) -> None:
        """The buffers are new, so that the compiler records its CUDA graphs again."""
        # The pattern outlasts the meta device, for `to_empty` and `reset_parameters`.
        self._parked = (crow.cpu(), col.cpu()) if device.type == "meta" else None
        self.register_buffer("crow_indices", own_indices(crow, device))
        self.register_buffer("col_indices", own_indices(col, device))

    def _indices(self) -> tuple[Tensor, Tensor]:
        if self._parked is not None and self.crow_indices.is_meta:
            return self._parked
        return self.crow_indices, self.col_indices

    def _refresh(self) -> None:
        self.weight.refresh()

    def reset_parameters(self) -> None:
        """As `torch.nn.Linear` does, for as many inputs as an output has on average."""
        bound = 1 / math.sqrt(max(self.in_features * self._density(), 1))
        torch.nn.init.uniform_(self.blocks, -bound, bound)
        if self.bias is not None:
            torch.nn.init.uniform_(self.bias, -bound, bound)

    @property
    def weight(self) -> BlockSparse:
        """It shares the layer's arrays."""
        buffers: Any = self._buffers  # Module.__getattr__ takes a microsecond.
        values, shape = self.blocks, (self.out_features, self.in_features)
        # What stands in for the parameter, as under a parametrization, is made anew for each call.
        lasts = not self.training and type(values) is Parameter and not self._is_fsdp_managed_module
        keep = _kept.FOR_GRAPHS if lasts else _kept.NEVER
        return BlockSparse._unchecked(
            buffers["crow_indices"], buffers["col_indices"], values, shape, keep
        )

    def forward(self, input: Tensor) -> Tensor:
        return layer_linear(input, self.weight, self.bias)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if not torch.compiler.is_compiling():
            self._refresh()
        return self

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, block={tuple(self.blocks.shape[1:])}, "
            f"density={self._density():.3g}"
        )

    def _density(self) -> float:
        return self.weight.density

    def __setstate__(self, state: dict[str, Any]) -> None:
        Module.__setstate__(self, state)
        self._refresh()

    @torch.inference_mode(False)  # So that PyTorch counts the changes of the new tensors.
    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        indices, before = self._indices(), (self.blocks.dtype, self.crow_indices)
        Module._apply(self, fn, recurse)
        if self.blocks.dtype != before[0] or self.crow_indices is not before[1]:
            self._set_indices(*indices, self.crow_indices.device)
            self._refresh()
        return self

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *rest: Any, **named: Any
    ) -> None:
        """The state's pattern replaces the layer's, and may have another number of blocks."""
        *_, errors = rest
        own = (*self._indices(), self.blocks)
        crow, col, values = (
            state_dict.get(prefix + name, array) for name, array in zip(ARRAYS, own, strict=True)
        )
        try:
            _bsr.check_arrays(crow, col, values, (self.out_features, self.in_features))
        except (TypeError, ValueError) as error:
            errors.append(f"{prefix}{error}")
            return
        if not (own[0].equal(crow.to(own[0])) and own[1].equal(col.to(own[1]))):
            self._set_indices(crow, col, self.crow_indices.device)
            if self.blocks.is_leaf:
                self.blocks.grad = None
        if values.shape != self.blocks.shape:
            self._resize(values.shape)
        super()._load_from_state_dict(state_dict, prefix, *rest, **named)
        self._refresh()

    @torch.inference_mode(False)
    def _resize(self, shape: torch.Size) -> None:
        """The parameter stays the one that optimisers know."""
        resized, self.blocks.grad = self.blocks.new_empty(shape), None
        # Autograd forgets its old shape only when its type changes.
        self.blocks.data = resized.new_empty(0, dtype=torch.complex64)
        self.blocks.data = resized
