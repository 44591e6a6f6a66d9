"""Times a Llama MLP from PyTorch: block-sparse and NVFP4, beside dense bf16 under torch.compile.

It also times the host's share of each eager call. See docs/benchmarks.md.
"""

import argparse
import copy
import gc
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

import ridgeline
from ridgeline import nvfp4
from timing import Launch, require_gpu

ROUNDS = 9


class Mlp(nn.Module):
    def __init__(self, hidden: int, intermediate: int) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(hidden, intermediate, bias=False)
        self.up_proj = nn.Linear(hidden, intermediate, bias=False)
        self.down_proj = nn.Linear(intermediate, hidden, bias=False)
        self.act_fn = nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))
        return y


@dataclass(frozen=True)
class Case:
    weights: str
    tokens: int
    mode: str  # "eval", "train" for a forward pass in training mode, or "backward".


@dataclass(frozen=True)
class Figures:
    """For one MLP, but for the peak, which is that of all of them."""

    graph_us: float
    eager_us: float
    weight_bytes: int  # With the packed copy, where one is kept.
    peak_bytes: int


CASES = [
    *(Case("sparse", tokens, mode) for mode in ("eval", "train") for tokens in (16, 2048)),
    Case("sparse", 2048, "backward"),
    Case("nvfp4", 16, "eval"),
]


def build(weights: str, options: argparse.Namespace) -> nn.ModuleList:
    torch.manual_seed(0)
    with torch.device("cuda"):
        mlps = nn.ModuleList(Mlp(*options.sizes).bfloat16() for _ in range(options.layers))
    if weights == "sparse":
        ridgeline.sparsify(mlps, options.density, options.block)
    return nvfp4.convert(mlps) if weights == "nvfp4" else mlps


def check(mlp: nn.Module, options: argparse.Namespace, x: Tensor, results: list[Tensor]) -> None:
    """Compares every element of the output and of x's gradient with float64 on the same weights."""
    exact = Mlp(*options.sizes).to("cuda", torch.float64).requires_grad_(False)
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
        torch.testing.assert_close(found.double(), expected, rtol=0, atol=bound)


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


def wall_us(launch: Launch, calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        launch()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / calls


def steady_us(launch: Launch) -> float:
    """The median of rounds of about 50 ms."""
    calls = max(round(50_000 / wall_us(launch, 3)), 1)
    return statistics.median(wall_us(launch, calls) for _ in range(ROUNDS))


def held_outside_pytorch() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free - torch.cuda.memory_reserved()


def measure(case: Case, options: argparse.Namespace) -> Figures:
    backward = case.mode == "backward"
    torch.compiler.reset()
    gc.collect()
    before = torch.cuda.memory_allocated()  # Earlier cases leave cuBLAS's workspaces.
    x = (
        torch.randn(case.tokens, options.sizes[0], device="cuda")
        .bfloat16()
        .requires_grad_(backward)
    )
    model = build(case.weights, options).train(case.mode != "eval")
    # A twin loads the kernels and libraries, so that their memory is not counted.
    pass_through([copy.deepcopy(model[0])], x, backward)()
    gc.collect()
    outside = held_outside_pytorch()
    torch.cuda.reset_peak_memory_stats()
    eager_us = steady_us(pass_through(list(model), x, backward))
    outside = max(held_outside_pytorch() - outside, 0)
    peak = torch.cuda.max_memory_allocated() - before + outside
    weights = sum(tensor.nbytes for tensor in [*model.parameters(), *model.buffers()]) + outside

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
    graph_us = steady_us(graph.replay)
    check(model[-1], options, x, outputs)
    count = options.layers
    return Figures(graph_us / count, eager_us / count, weights // count, peak)


def host_us(call: Launch) -> float:
    """The GPU is kept busy, and the calls are too few to fill its queue, so none waits."""
    call()
    samples = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        torch.cuda._sleep(20_000_000)
        start = time.perf_counter()
        for _ in range(200):
            call()
        samples.append((time.perf_counter() - start) * 1e6 / 200)
    return statistics.median(samples)


def host_costs() -> dict[str, float]:
    x, w = (torch.randn(rows, 1024, device="cuda").bfloat16() for rows in (256, 1024))
    a, q = ridgeline.BlockSparse.from_dense(w, 64), nvfp4.quantize(w)
    trained = a.with_values(a.values.clone().requires_grad_())
    layer = ridgeline.nn.BlockSparseLinear.from_sparse(a).eval().requires_grad_(False)
    training = ridgeline.nn.BlockSparseLinear.from_sparse(a)
    quantized = ridgeline.nn.NVFP4Linear.from_quantized(q)
    dense = nn.Linear(1024, 1024, bias=False, device="cuda", dtype=torch.bfloat16)
    frozen = copy.deepcopy(dense).requires_grad_(False)
    images = w.view(4, 64, 64, 64).contiguous(memory_format=torch.channels_last)
    filters, weight = images[:, :, :3, :3].contiguous(memory_format=torch.channels_last), x[0]
    calls: dict[str, Launch] = {
        "spmm": lambda: ridgeline.spmm(a, w),
        "linear": lambda: ridgeline.linear(x, a),
        "linear, with a gradient": lambda: ridgeline.linear(x, trained),
        "sddmm": lambda: ridgeline.sddmm(a, w, w),
        "BlockSparseLinear": lambda: layer(x),
        "the same, training": lambda: training(x),
        "NVFP4Linear": lambda: quantized(x),
        "matmul": lambda: ridgeline.matmul(x, w),
        "conv2d": lambda: ridgeline.conv2d(images, filters),
        "rms_norm": lambda: ridgeline.rms_norm(x, weight),
        "add_rms_norm": lambda: ridgeline.add_rms_norm(x, x, weight),
        "sum": lambda: ridgeline.sum(x),
        "add": lambda: ridgeline.add(x, x),
        "nvfp4.linear": lambda: nvfp4.linear(x, q),
        "nvfp4.swiglu": lambda: nvfp4.swiglu(x, q, q),
        "torch.matmul": lambda: torch.matmul(x, w),
        "torch.add": lambda: torch.add(x, x),
        "nn.Linear": lambda: frozen(x),
        "nn.Linear, training": lambda: dense(x),
    }
    return {name: host_us(call) for name, call in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[4096, 14336], metavar="N")
    parser.add_argument("--block", type=int, default=64)
    parser.add_argument("--density", type=float, default=0.125)
    parser.add_argument(
        "--layers", type=int, default=4, help="MLPs that take turns, so that none stays in L2"
    )
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()
    require_gpu()

    host = host_costs()
    print(*(f"{name:24} {us:5.1f} us on the host" for name, us in host.items()), sep="\n")
    rows = []
    dense: dict[Case, Figures] = {}
    for case in CASES:
        peer = Case("dense", case.tokens, "backward" if case.mode == "backward" else "eval")
        theirs = dense[peer] = dense.get(peer) or measure(peer, options)
        ours = measure(case, options)
        rows.append(asdict(case) | {"ours": asdict(ours), "dense": asdict(theirs)})
        print(
            f"{case.weights:6} {case.tokens:4} tokens, {case.mode:8}: "
            f"{theirs.graph_us / ours.graph_us:.2f}x; graph {ours.graph_us:.1f} us "
            f"({theirs.graph_us:.1f}), eager {ours.eager_us:.1f} ({theirs.eager_us:.1f}); "
            f"weights {ours.weight_bytes / theirs.weight_bytes:.1%}, "
            f"peak {ours.peak_bytes / 1e6:.0f} MB ({theirs.peak_bytes / 1e6:.0f})",
            flush=True,
        )
    if options.json:
        figures = {"gpu": torch.cuda.get_device_name(), "host_us": host, "mlp": rows}
        options.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
