"""Wrong arguments raise ordinary exceptions that name them."""

import pytest
import torch
from support import randn, random_sparse

import ridgeline
from ridgeline import BlockSparse, nn, nvfp4

a, _ = random_sparse(32, 48, 16, 1)
x, w, images = randn(4, 48), randn(48, 32), randn(1, 8, 5, 5)
q = nvfp4.quantize(w.T)

# The start of the message, the exception, and the call.
CASES = [
    ("a must be", TypeError, lambda: ridgeline.spmm(w, x)),
    ("x must be a tensor", TypeError, lambda: ridgeline.linear([1.0], a)),
    ("x is torch.float32", TypeError, lambda: ridgeline.linear(x.float(), a)),
    ("x must be a dense", TypeError, lambda: ridgeline.linear(x.to_sparse(), a)),
    ("x has shape", ValueError, lambda: ridgeline.linear(x.T, a)),
    ("x has shape", ValueError, lambda: ridgeline.linear(x[0, 0], a)),
    ("x has shape", ValueError, lambda: ridgeline.spmm(a, x)),
    ("x has shape", ValueError, lambda: ridgeline.linear(x[0, 0].expand(2**26, 2**20, 1), a)),
    ("bias has shape", ValueError, lambda: ridgeline.linear(x, a, x[0])),
    ("bias is torch.int64", TypeError, lambda: ridgeline.linear(x, a, torch.arange(32))),
    ("bias is on meta", ValueError, lambda: ridgeline.linear(x, a, w[0].to("meta"))),
    ("a is on cpu, but x is on meta", ValueError, lambda: ridgeline.linear(x.to("meta"), a)),
    ("x and y have", ValueError, lambda: ridgeline.sddmm(a, x, x)),
    ("values has shape", ValueError, lambda: a.with_values(a.values[1:])),
    ("block is 24", ValueError, lambda: BlockSparse.from_dense(w, 24)),
    ("mask has shape", ValueError, lambda: BlockSparse.from_dense(w, 16, mask=w > 0)),
    ("tensor must be a sparse", TypeError, lambda: BlockSparse.from_torch(w)),
    ("matrix must be", TypeError, lambda: BlockSparse.from_scipy(w, 16)),
    ("blocks of", ValueError, lambda: BlockSparse.from_dense(x, 16).to_torch()),
    ("w is torch.float16", TypeError, lambda: ridgeline.matmul(x, w.half())),
    ("w has shape", ValueError, lambda: ridgeline.matmul(x, w[None])),
    ("x has shape", ValueError, lambda: ridgeline.matmul(x, w.T)),
    ("w has 4 input", ValueError, lambda: ridgeline.conv2d(images, images[:, :4])),
    ("w's filters", ValueError, lambda: ridgeline.conv2d(images, images, dilation=2)),
    ("stride is 0", ValueError, lambda: ridgeline.conv2d(images, images, stride=0)),
    ("padding is 'same'", TypeError, lambda: ridgeline.conv2d(images, images, padding="same")),
    ("weight has shape", ValueError, lambda: ridgeline.rms_norm(x, w[0])),
    ("eps is -1", ValueError, lambda: ridgeline.rms_norm(x, eps=-1)),
    ("eps is -1e-60", ValueError, lambda: ridgeline.rms_norm(x, eps=-1e-60)),
    ("w's filters", ValueError, lambda: ridgeline.conv2d(images, images, dilation=2**40)),
    ("eps is nan", ValueError, lambda: ridgeline.rms_norm(x, eps=float("nan"))),
    ("residual has shape", ValueError, lambda: ridgeline.add_rms_norm(x, w)),
    ("x has shape", ValueError, lambda: nn.RMSNorm(7)(x)),
    ("x is torch.float64", TypeError, lambda: ridgeline.sum(x.double())),
    ("dim is 2", IndexError, lambda: ridgeline.sum(x, 2)),
    ("dtype is torch.int32", TypeError, lambda: ridgeline.sum(x, dtype=torch.int32)),
    ("y has shape", ValueError, lambda: ridgeline.add(x, w)),
    ("y is torch.float16", TypeError, lambda: ridgeline.add(x, x.half())),
    ("out has shape", ValueError, lambda: ridgeline.add(x, x, out=w)),
    ("out cannot", ValueError, lambda: ridgeline.add(x[1:], x[1:], out=x[:-1])),
    ("out cannot", ValueError, lambda: ridgeline.add(x, x, out=w[0, 0].expand(4, 48))),
    ("x has shape", ValueError, lambda: nvfp4.quantize(x[:, :40])),
    ("codes has shape", ValueError, lambda: nvfp4.Quantized(q.codes[1:], q.scales, q.global_scale)),
    ("w must be", TypeError, lambda: nvfp4.linear(x, w)),
    ("x has shape", ValueError, lambda: nvfp4.linear(w, q)),
    ("up has shape", ValueError, lambda: nvfp4.swiglu(x, q, nvfp4.quantize(x))),
    ("in_features is 40", ValueError, lambda: nn.NVFP4Linear(40, 8)),
    ("density is 0", ValueError, lambda: nn.BlockSparseLinear(64, 64, density=0)),
]


@pytest.mark.parametrize(("start", "kind", "call"), CASES, ids=[case[0] for case in CASES])
def test_is_refused(start, kind, call):
    with pytest.raises(kind, match=f"^{start}"):
        call()


def test_devices_must_agree(gpu):
    with pytest.raises(ValueError, match="a is on cpu, but x is on cuda:0"):
        ridgeline.linear(x.to(gpu), a)
    with pytest.raises(ValueError, match="w is on cuda:0, but x is on cpu"):
        ridgeline.matmul(x, w.to(gpu))


WITHOUT_GRADIENT = {
    "conv2d": lambda x: ridgeline.conv2d(x.view(1, 8, 4, 6), images[..., :2, :2]),
    "nvfp4_product": lambda x: nvfp4.linear(x, q),
    "nvfp4_dequantize": lambda x: nvfp4.dequantize(nvfp4.quantize(x)),
    "sddmm": lambda x: ridgeline.sddmm(a, w.T[:, :4], x.T),
}


@pytest.mark.parametrize("name", WITHOUT_GRADIENT)
@pytest.mark.parametrize("compiled", [False, True])
def test_a_missing_gradient_is_refused_only_when_it_is_asked_for(name, compiled):
    function = WITHOUT_GRADIENT[name]
    if compiled:
        function = torch.compile(function, fullgraph=True, backend="aot_eager")
    y = function(x.clone().requires_grad_())
    with pytest.raises(NotImplementedError, match=f"{name} has no gradient"):
        y.sum().backward()


def test_add_in_place_has_no_gradient():
    with pytest.raises(NotImplementedError, match="no gradient when it is given out"):
        ridgeline.add(x, x.clone().requires_grad_(), out=x)


def test_forward_mode_is_refused_and_not_dropped():
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        ridgeline.matmul(torch.autograd.forward_ad.make_dual(x, x), w)
