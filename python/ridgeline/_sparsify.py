"""Prunes a model's linear layers by blocks."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import Linear, Module

from ridgeline import _bsr
from ridgeline._block_sparse import BlockSparse
from ridgeline._checks import check_tensor
from ridgeline._plans import Pattern
from ridgeline._sparse_linear import BlockSparseLinear, check_density
from ridgeline._swap import linear_layers

# Dense cuBLAS on an H100, fitted to the linear layer of docs/performance.md.
_LAUNCH_SECONDS = 3e-6
_BYTES_PER_SECOND = 2.87e12
_FLOPS_PER_SECOND = 856e12


@dataclass(frozen=True)
class PrunedLayer:
    density: float  # The share of the blocks that are kept.
    error: float  # ||W - pruned W|| / ||W||, in the Frobenius norm.
    speedup: float  # Of inference over the dense layer, as predicted for an H100.


@dataclass(frozen=True)
class SparsifyReport:
    layers: dict[str, PrunedLayer]
    skipped: dict[str, str]  # Why each of the other linear layers is as it was.
    tokens: int  # What the speed-ups were predicted for.

    def __str__(self) -> str:
        width = max(map(len, ["layer", *self.layers, *self.skipped]))
        lines = [f"{'layer':{width}}  density  error  predicted speed-up at {self.tokens} tokens"]
        lines += (
            f"{name:{width}}  {layer.density:7.3f}  {layer.error:5.3f}  {layer.speedup:.2f}x"
            for name, layer in self.layers.items()
        )
        lines += (f"{name:{width}}  left dense: {reason}" for name, reason in self.skipped.items())
        return "\n".join(lines)


def _speedup(a: BlockSparse, tokens: int) -> float:
    rows, cols = a.shape
    moved = 2 * (rows * cols + tokens * (rows + cols))
    dense = max(moved / _BYTES_PER_SECOND, 2 * rows * cols * tokens / _FLOPS_PER_SECOND)
    pattern = Pattern(a.crow_indices, a.col_indices, (*a.shape, *a.values.shape))
    return (_LAUNCH_SECONDS + dense) / pattern.predicted_seconds(tokens)


def _energies(w: Tensor, block: int) -> Tensor:
    """Each block's sum of squares."""
    wide = torch.promote_types(w.dtype, torch.float32)
    norms: Tensor = torch.linalg.vector_norm(_bsr.tiles_of(w, block), dim=(2, 3), dtype=wide)
    return norms.double().square()


def _largest(energies: Tensor, density: float) -> Tensor:
    count = max(round(density * energies.numel()), 1)
    order = energies.flatten().argsort(descending=True, stable=True)
    return (order.argsort() < count).view(energies.shape)


def _prune(
    name: str, layer: Linear, density: float | None, block: int, mask: Tensor | None
) -> tuple[BlockSparse, float]:
    """The blocks to keep, and the relative error."""
    w = layer.weight.detach()
    energies = _energies(w, block)
    total = float(energies.sum())
    if not energies.isfinite().all():
        raise ValueError(f"model's {name} has weights that are not finite")
    if mask is None:
        assert density is not None
        mask = _largest(energies, density)
    check_tensor(mask, f"masks[{name!r}]", (torch.bool,))
    mask = mask.to(w.device)
    if mask.shape == w.shape:
        lost = _energies(w * ~mask, block)
        w, mask = w * mask, _bsr.tiles_of(mask, block).any(3).any(2)
    elif mask.shape == energies.shape:
        lost = energies[~mask]
    else:
        raise ValueError(
            f"masks[{name!r}] has shape {tuple(mask.shape)}, and must have that of the weight, "
            f"{tuple(w.shape)}, or of its blocks, {tuple(energies.shape)}"
        )
    error = (float(lost.sum()) / total) ** 0.5 if total else 0.0
    return BlockSparse.from_dense(w, block, mask=mask), error


def _replacement(dense: Linear, weight: BlockSparse) -> BlockSparseLinear:
    layer = BlockSparseLinear.from_sparse(weight, dense.bias).train(dense.training)
    layer.blocks.requires_grad_(dense.weight.requires_grad)
    if layer.bias is not None:
        layer.bias.requires_grad_(dense.bias.requires_grad)
    return layer


def sparsify(
    model: Module,
    density: float | None = None,
    block: _bsr.Block = 64,
    *,
    masks: Mapping[str, Tensor] | None = None,
    exclude: Iterable[str] = (),
    tokens: int = 2048,
) -> SparsifyReport:
    """Swaps a model's `nn.Linear` layers for `BlockSparseLinear` ones, in place.

    Each keeps the share `density` of its blocks that have the largest norms. A layer named in
    `masks` keeps what its mask does, by blocks or by elements; without a density, only those are
    pruned. The output head, tied layers and those that match a glob in `exclude` stay dense.

    A pruned model needs fine-tuning, with a new optimiser. After an error, nothing has changed.
    """
    if density is not None:
        check_density(density)
    elif masks is None:
        raise ValueError("density or masks must be given")
    block = _bsr.side_of(block)
    if not isinstance(tokens, int) or not 0 < tokens <= _bsr.MAX_EXTENT:
        raise ValueError(f"tokens is {tokens!r}, and must be an integer from 1 to 2**28")
    masks = masks or {}
    layers, skipped = linear_layers(model, exclude)
    for name in masks.keys() - layers.keys():
        raise ValueError(f"masks names {name!r}, which is {skipped.get(name, 'no linear layer')}")

    replacements, pruned = {}, {}
    for name, layer in layers.items():
        if name not in masks and density is None:
            skipped[name] = "it has no mask"
        elif name not in masks and min(layer.weight.shape) < block:
            skipped[name] = "smaller than a block"
        else:
            weight, error = _prune(name, layer, density, block, masks.get(name))
            replacements[name] = _replacement(layer, weight)
            pruned[name] = PrunedLayer(weight.density, error, _speedup(weight, tokens))
    if slower := [name for name, layer in pruned.items() if layer.speedup < 1]:
        warnings.warn(
            f"dense would be faster at {tokens} tokens, as predicted for an H100, in "
            f"{len(slower)} of {len(pruned)} layers: {', '.join(slower[:3])}"
            f"{', ...' if len(slower) > 3 else ''}; try a lower density or a larger block",
            stacklevel=2,
        )
    for name, replacement in replacements.items():
        model.set_submodule(name, replacement)
    return SparsifyReport(pruned, skipped, tokens)
