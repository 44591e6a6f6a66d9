"""Cases of claims.toml: the PyTorch package in a Llama MLP, and its time on the host."""

import copy
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

import ridgeline
from ridgeline import nvfp4
from rows import Row, WrongError, serve, timed
from timing import Launch, Timing

ROUNDS = 9
HIDDEN, INTERMEDIATE = 4096, 14336
LAYERS = 4  # They take turns, so that none stays in L2.


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(HIDDEN, INTERMEDIATE, bias=False)
        self.up_proj = nn.Linear(HIDDEN, INTERMEDIATE, bias=False)
        self.down_proj = nn.Linear(INTERMEDIATE, HIDDEN, bias=False)
        self.act_fn = nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))
        return y


@dataclass(frozen=True)
class Figures:
    """For one MLP, but for the peak, which is that of all of them."""

    graph: Timing
    eager: Timing
    weight_bytes: int  # With the packed copy, where one is kept.
    peak_bytes: int


def build(weights: str) -> nn.ModuleList:
    torch.manual_seed(0)
    with torch.device("cuda"):
        mlps = nn.ModuleList(Mlp().bfloat16() for _ in range(LAYERS))
    if weights == "sparse":
        ridgeline.sparsify(mlps, density=0.125, block=64)
    return nvfp4.convert(mlps) if weights == "nvfp4" else mlps


def check(mlp: nn.Module, x: Tensor, results: list[Tensor], weights: str) -> None:
    """Compares every element of the output and of x's gradient with float64 on the same weights."""
    exact = Mlp().to("cuda", torch.float64).requires_grad_(False)
    for name, layer in exact.named_children():
        if isinstance(layer, nn.Linear):
            w = getattr(mlp, name).weight
            w = w.to_dense() if isinstance(w, ridgeline.BlockSparse) else w
            layer.weight.copy_((w if isinstance(w, Tensor) else nvfp4.dequantize(w)).detach())
    wide = x.detach().double().requires_grad_()
    y = exact(wide)
    (dx,) = torch.autograd.grad(y, wide, wide.detach())
    for found, expected in zip(results, (y.detach(), dx), strict=False):
        bound = 0.02 * float(expected.abs().max())
        if not ((found - expected).abs() <= bound).all():
            raise WrongError(weights, "an element is off by over 2% of the largest")


def pass_through(mlps: list[nn.Module], x: Tensor, backward: bool) -> Callable[[], list[Tensor]]:
    """The pass returns the last MLP's output, and x's gradient. x serves as the output's."""

    def run() -> list[Tensor]:
        with torch.set_grad_enabled(backward):
            outputs = [mlp(x) for mlp in mlps]
            results = [outputs[-1].detach()]
            if backward:
                for mlp, y in zip(mlps, outputs, strict=True):
                    results[1:] = torch.autograd.grad(y, [x, *mlp.parameters()], x.detach())[:1]
            return results

    return run


def wall_ns(launch: Launch, calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(calls):
        launch()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / calls


def steady(launch: Launch) -> Timing:
    """Of one MLP, in rounds of about 50 ms."""
    calls = max(round(50e6 / wall_ns(launch, 3)), 1)
    return Timing([wall_ns(launch, calls) / LAYERS for _ in range(ROUNDS)])


def held_outside_pytorch() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free - torch.cuda.memory_reserved()


@cache
def measure(weights: str, mode: str, tokens: int) -> Figures:
    backward = mode == "backward"
    torch.compiler.reset()
    gc.collect()
    before = torch.cuda.memory_allocated()  # Earlier cases leave cuBLAS's workspaces.
    x = torch.randn(tokens, HIDDEN, device="cuda").bfloat16().requires_grad_(backward)
    model = build(weights).train(mode != "eval")
    # A twin loads the kernels and libraries, so that their memory is not counted.
    pass_through([copy.deepcopy(model[0])], x, backward)()
    gc.collect()
    outside = held_outside_pytorch()
    torch.cuda.reset_peak_memory_stats()
    eager = steady(pass_through(list(model), x, backward))
    outside = max(held_outside_pytorch() - outside, 0)
    peak = torch.cuda.max_memory_allocated() - before + outside
    held = sum(tensor.nbytes for tensor in [*model.parameters(), *model.buffers()]) + outside

    for mlp in model:
        mlp.compile(fullgraph=True, dynamic=False)
    run, graph, stream = (
        pass_through(list(model), x, backward),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        run()
    with torch.cuda.graph(graph, stream=stream):
        outputs = run()
    for output in outputs:
        output.fill_(float("nan"))
    replayed = steady(graph.replay)
    check(model[-1], x, outputs, weights)
    return Figures(replayed, eager, held // LAYERS, peak)


def mlp(version: str) -> Row:
    """The version is the weights, the mode and the tokens, as in "sparse eval 16".

    The mode "train" is a forward pass that packs the weights, and "backward" adds the gradients.
    """
    weights, mode, tokens = version.split()
    dense = measure("dense", "backward" if mode == "backward" else "eval", int(tokens))
    ours = measure(weights, mode, int(tokens))
    timings = {"ridgeline": ours.graph, "dense": dense.graph}
    timings |= {"ridgeline eager": ours.eager, "dense eager": dense.eager}
    memory = {
        name: {"weights": figures.weight_bytes, "peak": figures.peak_bytes}
        for name, figures in (("ridgeline", ours), ("dense", dense))
    }
    return Row(timed(timings, ("dense", "dense eager")), memory)


def host_ns(call: Launch, calls: int = 100) -> float:
    """The GPU is kept busy, and the calls are too few to fill its queue, so none waits."""
    call()
    torch.cuda.synchronize()
    torch.cuda._sleep(10_000_000)
    start = time.perf_counter_ns()
    for _ in range(calls):
        call()
    return (time.perf_counter_ns() - start) / calls


@cache
def eager_calls() -> dict[str, tuple[Launch, Launch]]:
    """Each of ours, and the dense code that it replaces."""
    x, w = (torch.randn(rows, 1024, device="cuda").bfloat16() for rows in (256, 1024))
    a, q = ridgeline.BlockSparse.from_dense(w, 64), nvfp4.quantize(w)
    trained = a.with_values(a.values.clone().requires_grad_())
    layer = ridgeline.nn.BlockSparseLinear.from_sparse(a).eval().requires_grad_(False)
    training = ridgeline.nn.BlockSparseLinear.from_sparse(a)
    quantized = ridgeline.nn.NVFP4Linear.from_quantized(q)
    dense = nn.Linear(1024, 1024, bias=False, device="cuda", dtype=torch.bfloat16)
    frozen, tracked = copy.deepcopy(dense).requires_grad_(False), dense.weight
    images = w.view(4, 64, 64, 64).contiguous(memory_format=torch.channels_last)
    filters, weight = images[:, :, :3, :3].contiguous(memory_format=torch.channels_last), x[0]
    linear, norm, wt = functional.linear, functional.rms_norm, w.T
    return {
        "add": (lambda: ridgeline.add(x, x), lambda: torch.add(x, x)),
        "sum": (lambda: ridgeline.sum(x), lambda: torch.sum(x)),
        "rms_norm": (lambda: ridgeline.rms_norm(x, weight), lambda: norm(x, (1024,), weight)),
        "add_rms_norm": (
            lambda: ridgeline.add_rms_norm(x, x, weight),
            lambda: norm(x + x, (1024,), weight),
        ),
        "matmul": (lambda: ridgeline.matmul(x, w), lambda: torch.matmul(x, w)),
        "conv2d": (
            lambda: ridgeline.conv2d(images, filters),
            lambda: torch.conv2d(images, filters),
        ),
        "spmm": (lambda: ridgeline.spmm(a, w), lambda: torch.matmul(w, w)),
        "linear": (lambda: ridgeline.linear(x, a), lambda: linear(x, w)),
        "sddmm": (lambda: ridgeline.sddmm(a, w, w), lambda: torch.matmul(w, wt)),
        "nvfp4.linear": (lambda: nvfp4.linear(x, q), lambda: linear(x, w)),
        "nvfp4.swiglu": (
            lambda: nvfp4.swiglu(x, q, q),
            lambda: functional.silu(linear(x, w)) * linear(x, w),
        ),
        "linear, training": (lambda: ridgeline.linear(x, trained), lambda: linear(x, tracked)),
        "BlockSparseLinear": (lambda: layer(x), lambda: frozen(x)),
        "BlockSparseLinear, training": (lambda: training(x), lambda: dense(x)),
        "NVFP4Linear": (lambda: quantized(x), lambda: frozen(x)),
    }


def host(call: str) -> Row:
    ours, theirs = eager_calls()[call]
    rounds = [(host_ns(ours), host_ns(theirs)) for _ in range(2 * ROUNDS)]
    mine, other = (Timing(list(samples)) for samples in zip(*rounds, strict=True))
    return Row(timed({"ridgeline": mine, "PyTorch": other}, ["PyTorch"]))


if __name__ == "__main__":
    serve(mlp, host)
