"""Styles with which `parallelize_module` shards a `BlockSparseLinear`. DTensor does the talking."""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Placement,
    Replicate,
    Shard,
    distribute_tensor,
)
from torch.distributed.tensor.parallel import ParallelStyle
from torch.nn import Module, Parameter

from ridgeline import _bsr, _kept
from ridgeline._block_sparse import BlockSparse, layer_linear
from ridgeline._sparse_linear import ARRAYS, BlockSparseLinear

__all__ = ["ShardBlockColumns", "ShardBlockRows", "ShardedBlockSparseLinear"]


class _Style(ParallelStyle):
    _axis: int  # Of the weight.

    def __init__(
        self,
        *,
        input_layouts: Placement | None = None,
        output_layouts: Placement | None = None,
        use_local_output: bool = True,
    ) -> None:
        super().__init__()
        self.input_layouts = input_layouts or (Shard(-1) if self._axis else Replicate())
        self.output_layouts = output_layouts or (Replicate() if self._axis else Shard(-1))
        self.use_local_output = use_local_output

    def _apply(self, module: Module, device_mesh: DeviceMesh) -> Module:
        if type(module) is not BlockSparseLinear:
            raise TypeError(
                f"{type(self).__name__} shards a whole BlockSparseLinear, "
                f"not a {type(module).__name__}"
            )
        if module.blocks.is_meta:
            raise ValueError("a BlockSparseLinear cannot be sharded while it is on the meta device")
        _check_even(module.weight.shape, module.weight.block, self._axis, device_mesh.size())
        layer: Any = module.to(device_mesh.device_type)
        layer.__class__ = ShardedBlockSparseLinear  # `parallelize_module` works in place.
        layer._shard(self, device_mesh)
        layer._refresh()
        return module


class ShardBlockRows(_Style):
    """Each rank has some of the outputs. It stands where `ColwiseParallel` would."""

    _axis = 0


class ShardBlockColumns(_Style):
    """Each rank has some of the inputs. It stands where `RowwiseParallel` would."""

    _axis = 1


def _check_even(shape: tuple[int, ...], block: tuple[int, ...], axis: int, ranks: int) -> None:
    if shape[axis] % (block[axis] * ranks):
        raise ValueError(
            f"{('out_features', 'in_features')[axis]} is {shape[axis]}, which {ranks} ranks "
            f"cannot share evenly in blocks of {block[axis]}"
        )


class ShardedBlockSparseLinear(BlockSparseLinear):
    """The buffers hold this rank's pattern. `blocks` is a DTensor whose shards have one length, so
    a rank with fewer blocks has unused zeros after them."""

    def _shard(self, style: _Style, mesh: DeviceMesh) -> None:
        self._style, self._mesh = style, mesh
        rows, cols, ranks = self.out_features, self.in_features, mesh.size()
        self._part = (rows, cols // ranks) if style._axis else (rows // ranks, cols)
        source = style.src_data_rank

        def agreed(tensor: Tensor) -> Tensor:
            return distribute_tensor(tensor, mesh, [Replicate()], src_data_rank=source).to_local()

        crow, col, values = agreed(self.crow_indices), self.col_indices, self.blocks.detach()
        if (blocks := int(crow[-1])) != len(col):  # The source has another pattern.
            col, values = col.new_zeros(blocks), values.new_zeros((blocks, *values.shape[1:]))
        values = self._take_pattern(crow, agreed(col), values, source)
        self.blocks = Parameter(values, self.blocks.requires_grad)
        if self.bias is not None:
            self.bias = Parameter(self._spread_bias(self.bias, source), self.bias.requires_grad)

    def _spread_bias(self, bias: Tensor, source: int | None) -> DTensor:
        placement = Replicate() if self._style._axis else Shard(0)
        return distribute_tensor(bias.detach(), self._mesh, [placement], src_data_rank=source)

    def _take_pattern(
        self, crow: Tensor, col: Tensor, values: Tensor, source: int | None
    ) -> DTensor:
        """Keeps this rank's part of a whole pattern, and returns the sharded values."""
        axis, ranks, rank = self._style._axis, self._mesh.size(), self._mesh.get_local_rank()
        crow, col = crow.cpu(), col.cpu()
        grid = _bsr.grid_of(self._part, values.shape[1:])
        places = torch.stack([_bsr.block_rows(crow), col.long()])
        owners = places[axis] // grid[axis]
        places[axis] %= grid[axis]
        length = max(int(owners.bincount(minlength=1).max()), 1)
        slots = torch.empty_like(owners)
        for owner in range(ranks):
            theirs = owners == owner
            slots[theirs] = owner * length + torch.arange(int(theirs.sum()))
        rows, cols = places[:, owners == rank]
        self._set_indices(_bsr.offsets_of(rows, grid[0]), cols, self.crow_indices.device)
        self._whole = (crow.int().clone(), col.int().clone(), slots)
        padded = values.new_zeros((ranks * length, *values.shape[1:]))
        padded[slots] = values
        return distribute_tensor(padded, self._mesh, [Shard(0)], src_data_rank=source)

    @property
    def weight(self) -> BlockSparse:
        """This rank's part."""
        values = _local(self.blocks)[: self.col_indices.shape[0]]
        return BlockSparse._unchecked(
            self.crow_indices, self.col_indices, values, self._part, _kept.NEVER
        )

    def _density(self) -> float:
        down, across = _bsr.grid_of((self.out_features, self.in_features), self.blocks.shape[1:])
        return len(self._whole[1]) / (down * across)

    def reset_parameters(self) -> None:
        raise NotImplementedError("initialise a BlockSparseLinear before it is sharded")

    def forward(self, input: Tensor) -> Tensor:
        x, style, mesh = input, self._style, self._mesh
        if not isinstance(x, DTensor):
            x = DTensor.from_local(x, mesh, [style.input_layouts], run_check=False)
        last = Shard(x.dim() - 1)
        # Where every rank reads all of x, each finds only a part of its gradient.
        needed, gradient = (last, last) if style._axis else (Replicate(), Partial())
        x = x.redistribute(placements=[needed]).to_local(grad_placements=[gradient])
        bias = None if style._axis or self.bias is None else _local(self.bias)
        part = layer_linear(x, self.weight, bias)
        y = DTensor.from_local(part, mesh, [Partial() if style._axis else last], run_check=False)
        y = y.redistribute(placements=[style.output_layouts])
        if style._axis and self.bias is not None:
            biased: Any = y + self.bias.to(y.dtype)
            y = biased.redistribute(placements=[style.output_layouts])
        return y.to_local() if style.use_local_output else y

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, *_: Any) -> None:
        """Gathers the whole layer, so every rank must ask."""
        crow, col, slots = self._whole
        values = _whole(self.blocks)[slots]
        for name, array in zip(ARRAYS, (crow, col, values), strict=True):
            destination[prefix + name] = array.to(values.device, copy=array is not values)
        if self.bias is not None:
            destination[prefix + "bias"] = _whole(self.bias)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Every rank is given the whole layer, and keeps its part."""
        *_, errors = rest
        state = dict(state_dict)
        if any(prefix + name in state for name in ARRAYS):
            shape = (self.out_features, self.in_features)
            try:
                crow, col, values = (state[prefix + name] for name in ARRAYS)
                _bsr.check_arrays(crow, col, values, shape)
                _check_even(shape, values.shape[1:], self._style._axis, self._mesh.size())
            except (KeyError, TypeError, ValueError) as error:
                errors.append(f"{prefix}blocks cannot be sharded: {error!r}")
                return
            shards = self._take_pattern(crow, col, values.detach().to(self.blocks.dtype), None)
            if shards.shape != self.blocks.shape:
                self.blocks = Parameter(torch.empty_like(shards), self.blocks.requires_grad)
            for name, array in zip(
                ARRAYS, (self.crow_indices, self.col_indices, shards), strict=True
            ):
                state[prefix + name] = array
        if self.bias is not None and prefix + "bias" in state:
            state[prefix + "bias"] = self._spread_bias(state[prefix + "bias"], None)
        Module._load_from_state_dict(self, state, prefix, *rest)
        self._refresh()


def _local(parameter: Tensor) -> Tensor:
    assert isinstance(parameter, DTensor)
    return parameter.to_local()


def _whole(parameter: Tensor) -> Tensor:
    assert isinstance(parameter, DTensor)
    return parameter.full_tensor().detach()
