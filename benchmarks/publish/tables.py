"""The tables of the performance page and of the README. Each fills the region of its name."""

from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from markdown import cell, span, speed, table
from stored import Row, Run

BLOCKS = [128, 64, 32, 16]
BY_BLOCK = "Block 128 | 64 | 32 | 16"
TABLES: dict[str, Callable[[Run], str]] = {}


def region(make: Callable[[Run], str]) -> Callable[[Run], str]:
    TABLES[make.__name__] = make
    return make


def over(row: Row, *peers: str) -> list[str]:
    timed = (peer in row.results and row.results[peer]["median_ns"] for peer in peers)
    return [speed(row.over(peer)) if has else "" for peer, has in zip(peers, timed, strict=True)]


def sizes(row: Row, names: str) -> str:
    return " × ".join(str(row.params[name]) for name in names)


def over_pytorch(row: Row) -> float:
    return min(row.over("compiled"), row.over("F.rms_norm"))


def cubes(run: Run) -> list[Row]:
    return [row for size in (2048, 4096, 8192) for row in run.select(f"gemm-{size}")]


@region
def setting(run: Run) -> str:
    header, figures = run.report["run"], run.select("spmm")[0].figures()
    return (
        f"Recorded on {header['started'][:10]} on an {header['gpu']['name']} with driver "
        f"{header['gpu']['driver']}, PyTorch {figures['torch']} and Triton {figures['triton']}."
    )


@region
def headline(run: Run) -> str:
    rows = []
    for row in run.select("spmm", density=0.22):
        name = f"Block-sparse 8192³, 22% of blocks of {row.params['block']}"
        ours = f"{cell(row.tflops())} TFLOP/s"
        peers = f"{speed(row.over('triton'))}; {speed(row.over('dense'))}"
        rows.append([name, ours, "Triton with TMA; dense cuBLAS", peers])

    def add(name: str, some: list[Row], peer: str, ratio: Callable[[Row], float]) -> None:
        times = span([row.us() for row in some], cell)
        rows.append([name, f"{times} µs", peer, span([ratio(row) for row in some], speed)])

    def beside(peer: str) -> Callable[[Row], float]:
        return lambda row: row.over(peer)

    sparse = [run.row("mlp", version=f"sparse eval {tokens}") for tokens in (16, 2048)]
    name = "A Llama MLP in a CUDA graph, 16 and 2,048 tokens; an eighth of blocks of 64"
    add(name, sparse, "Dense, compiled", beside("dense"))
    quantized = run.select("mlp", version="nvfp4 eval 16")
    add("The same in NVFP4, 16 tokens", quantized, "Dense, compiled", beside("dense"))
    many = [row for row in run.select("nvfp4-") if row.params["m"] >= 256]
    add("NVFP4 dual GEMM, 256 and 512 tokens", many, "A bare bf16 GEMM", beside("cublaslt-bf16"))
    add("GEMM, 2048³ to 8192³", cubes(run), "cuBLASLt", beside("cublaslt"))
    add("3 × 3 convolution, five shapes", run.select("conv2d-"), "cuDNN", beside("cudnn"))
    for form in ("forward", "backward"):
        norms = run.select("rmsnorm", form=form)
        add(f"RMSNorm {form}, ten shapes", norms, "PyTorch's best", over_pytorch)
    eager = span([row.over("dense eager", "ridgeline eager") for row in sparse + quantized], speed)
    return (
        table("Work | ridgeline | Peer | Speed over it", rows)
        + f"\n\nWithout a graph, the MLPs have {eager} the speed of the dense one."
    )


@region
def spmm(run: Run) -> str:
    rows = (
        [
            *map(str, row.params.values()),
            row.figures()["kernel"],
            row.tflops(),
            row.tflops("triton"),
            *over(row, "triton", "dense"),
            row.tflops("portable"),
        ]
        for row in run.select("spmm")
    )
    heading = "Block | Density | Kernel | TFLOP/s | Triton | Speed over Triton | Over dense cuBLAS"
    return table(f"{heading} | Portable kernel", rows)


@region
def forms(run: Run) -> str:
    def cells(form: str) -> list[str]:
        rows = run.select("spmm-forms", form=form)
        return [form, *(f"{cell(row.tflops())}, {speed(row.over('triton'))}" for row in rows)]

    return table(f"Case | {BY_BLOCK}", map(cells, ("bf16", "fp32 result", "sustained")))


@region
def cusparse(run: Run) -> str:
    peers = ("cusparse-blocked-ell", "cusparse-bsr", "cusparse-csr")
    pairs = zip(run.select("spmm-libraries"), run.select("spmm-portable"), strict=True)
    rows = ([row.params["block"], *over(row, *peers), *over(slow, peers[0])] for row, slow in pairs)
    heading = "Block | Speed over Blocked-ELL | Over BSR | Over CSR"
    return table(f"{heading} | Portable kernel over Blocked-ELL", rows)


@region
def layer(run: Run) -> str:
    def cells(tokens: int) -> list[object]:
        rows = run.select("layer", tokens=tokens)
        times = (f"{cell(row.us())}, {speed(row.over('dense'))}" for row in rows)
        bias = max(row.over("with bias") - 1 for row in rows)
        return [tokens, rows[0].us("dense"), *times, f"{bias:.0%}"]

    heading = f"Tokens | Dense cuBLAS, µs | {BY_BLOCK} | A bias adds up to"
    return table(heading, map(cells, (1, 16, 128, 2048)))


@region
def patterns(run: Run) -> str:
    def shares(pattern: str, block: int) -> str:
        rows = run.select("patterns", block=block)
        return ", ".join(f"{row.over('uniform', pattern):.0%}" for row in rows)

    names = ("banded", "block-diagonal", "power-law")
    return table(f"Pattern | {BY_BLOCK}", ([n, *(shares(n, b) for b in BLOCKS)] for n in names))


@region
def training(run: Run) -> str:
    def cells(name: str, by: str) -> list[str]:
        rows = run.select("training", by=by)
        figures = (f"{cell(row.tflops(name))}, {row.over('forward', name):.0%}" for row in rows)
        return [f"{name}, by {by}", *figures]

    rows = [cells(name, by) for name in ("transposed", "sampled") for by in ("rows", "columns")]
    times = (cell(row.us("set_values")) for row in run.select("training", by="rows"))
    return table(f"Product | {BY_BLOCK}", [*rows, ["`set_values`, µs", *times]])


@region
def planning(run: Run) -> str:
    def times(name: str, block: int) -> str:
        rows = (run.row("planning", block=block, density=density) for density in (0.22, 1))
        return ", ".join(f"{row.us(name) / 1e3:.1f}" for row in rows)

    rows = [[n, *(times(n, b) for b in BLOCKS)] for n in ("SpmmPlan", "transposed", "SddmmPlan")]
    shares = (f"{row.figures()['overhead']:.1%}" for row in run.select("planning", density=0.05))
    indices = ["SpmmPlan's indices over its blocks, at density 0.05", *shares]
    return table(f"Plan | {BY_BLOCK}", [*rows, indices])


@region
def matrices(run: Run) -> str:
    peers = ("cusparse-csr", "cusparse-blocked-ell", "cublas-dense")
    rows = (
        [Path(row.params["matrix"]).stem, row.us(), *over(row, *peers)]
        for row in run.select("matrices")
    )
    return table("Matrix | µs | Speed over CSR | Over Blocked-ELL | Over dense cuBLAS", rows)


def with_mean(text: str, rows: list[Row], peer: str, of: str, target: float) -> str:
    mean = geometric_mean(row.over(peer) for row in rows)
    return f"{text}\n\nThe geometric mean over {of} is {mean:.3f}×, and its target {target:.2f}×."


@region
def gemm(run: Run) -> str:
    rows = (
        [
            sizes(row, "mnk") + (", unpadded" if row.params.get("unpadded") else ""),
            row.params.get("dtype", "fp16"),
            row.us(),
            row.tflops(),
            *over(row, "cublaslt", "cutlass", "cublas-sgemm"),
        ]
        for row in run.select("gemm-")
    )
    heading = "M × N × K | Type | µs | TFLOP/s | Speed over cuBLASLt | Over CUTLASS | Over SGEMM"
    return with_mean(table(heading, rows), cubes(run), "cublaslt", "the cubes", 1)


@region
def nvfp4(run: Run) -> str:
    peers = ("cublaslt-bf16", "cublaslt-fp8")
    rows = (
        [r.params["m"], sizes(r, "nk"), r.params.get("dtype", "nvfp4"), r.us(), *over(r, *peers)]
        for r in run.select("nvfp4-")
    )
    return table("Tokens | N × K | Type of x | µs | Speed over bf16 | Over FP8", rows)


@region
def conv2d(run: Run) -> str:
    cases = run.select("conv2d-")
    shape = "{batch} × {channels} × {height}"
    rows = ([shape.format(**r.params), r.us(), r.tflops(), *over(r, "cudnn")] for r in cases)
    text = table("Batch × channels × side | µs | TFLOP/s | Speed over cuDNN", rows)
    return with_mean(text, cases, "cudnn", "these", 0.95)


@region
def rmsnorm(run: Run) -> str:
    peers = ("compiled", "F.rms_norm", "copy", "unfused")
    rows = (
        [*row.params.values(), row.us(), row.gigabytes(), *over(row, *peers)]
        for row in run.select("rmsnorm") + run.select("rmsnorm-residual")
    )
    heading = "Form | Shape | µs | GB/s | Speed over `torch.compile` | Over `F.rms_norm`"
    return table(f"{heading} | Over a copy | Over unfused PyTorch", rows)


@region
def widths(run: Run) -> str:
    rows = (
        [sizes(row, "mn"), row.params.get("dtype", "fp16"), row.gigabytes(), *over(row, "copy")]
        for width in ("narrow", "usual", "wide")
        for row in run.select(f"rmsnorm-{width}")
    )
    return table("Shape | Type | GB/s | Speed over a copy", rows)


@region
def sums(run: Run) -> str:
    def cells(row: Row, other: Row) -> list[object]:
        error = row.figures()
        errors = (
            f"{error[f'ridgeline {draw}']:.2g} ({error[f'torch.sum {draw}']:.2g})"
            for draw in ("normal", "uniform")
        )
        speeds = over(row, "torch.sum") + over(other, "cub", "two-pass", "atomic")
        return [f"2^{row.params['power']}", row.gigabytes(), *speeds, *errors]

    whole = table(
        "Elements | GB/s | Speed over `torch.sum` | Over CUB | Over two passes | Over atomics"
        " | Mean error on normal values (PyTorch's) | On uniform ones",
        map(cells, run.select("sum"), run.select("sum-libraries")),
    )
    lines = (
        [*row.params.values(), row.gigabytes(), *over(row, "torch.sum")]
        for row in run.select("line-sums")
    )
    return f"{whole}\n\n{table('Sums of | Shape | GB/s | Speed over `torch.sum`', lines)}"


@region
def add(run: Run) -> str:
    pairs = zip(run.select("add", in_place=False), run.select("add", in_place=True), strict=True)
    rows = (
        [f"2^{a.params['power']}", a.gigabytes(), *over(a, "torch.add"), *over(b, "torch.add")]
        for a, b in pairs
    )
    return table("Elements | GB/s | Speed over `torch.add` | In place", rows)


@region
def mlp(run: Run) -> str:
    def cells(row: Row) -> list[object]:
        ours, dense = (row.figures()[name] for name in ("ridgeline", "dense"))
        return [
            *row.params["version"].split(),
            f"{cell(row.us())} ({cell(row.us('dense'))})",
            *over(row, "dense"),
            f"{cell(row.us('ridgeline eager'))} ({cell(row.us('dense eager'))})",
            f"{ours['weights'] / dense['weights']:.1%}",
            f"{cell(ours['peak'] / 1e6)} ({cell(dense['peak'] / 1e6)})",
        ]

    heading = "Weights | Mode | Tokens | In a graph, µs | Speed over dense | Eager, µs"
    return table(f"{heading} | Weights' memory | Peak of four, MB", map(cells, run.select("mlp")))


@region
def host(run: Run) -> str:
    rows = (
        [row.params["call"], row.us(), row.us("PyTorch"), speed(row.over("PyTorch"))]
        for row in run.select("host")
    )
    return table("Call | µs | The dense PyTorch code, µs | Speed over it", rows)


@region
def counters(run: Run) -> str:
    def share(value: float | None) -> str:
        return "" if value is None else f"{value:.0%}"

    rows = []
    for row in run.rows:
        if kernel := row.kernel():
            rows.append(
                [
                    row.case,
                    row.swept,
                    kernel["bound"]["verdict"],
                    f"{kernel['bound']['busiest_unit']} {share(kernel['bound']['utilization'])}",
                    f"{kernel['sm_hz'] / 1e9:.2f}",
                    ", ".join(finding["id"] for finding in kernel["findings"]),
                ]
            )
    return table("Case | Row | Bound by | Busiest unit | Clock, GHz | Findings", rows)
