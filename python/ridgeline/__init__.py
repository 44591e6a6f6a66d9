"""ridgeline's kernels for PyTorch. See docs/python.md."""

from ridgeline import nn, nvfp4
from ridgeline._add import add
from ridgeline._block_sparse import BlockSparse, linear, sddmm, spmm
from ridgeline._C import VERSION as _VERSION
from ridgeline._conv2d import conv2d
from ridgeline._matmul import matmul
from ridgeline._rms_norm import add_rms_norm, rms_norm
from ridgeline._sparsify import PrunedLayer, SparsifyReport, sparsify
from ridgeline._sum import sum

__version__ = _VERSION

__all__ = [
    "BlockSparse",
    "PrunedLayer",
    "SparsifyReport",
    "add",
    "add_rms_norm",
    "conv2d",
    "linear",
    "matmul",
    "nn",
    "nvfp4",
    "rms_norm",
    "sddmm",
    "sparsify",
    "spmm",
    "sum",
]

# A pickle then names each class by its public module, which stays when the files move.
for _class in (BlockSparse, PrunedLayer, SparsifyReport):
    _class.__module__ = __name__
for _module in (nn, nvfp4):
    for _name in _module.__all__:
        if isinstance(_member := getattr(_module, _name), type):
            _member.__module__ = _module.__name__
