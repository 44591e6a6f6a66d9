"""Cases of claims.toml: the block-sparse products, checked against fp64 and then timed."""

import time
from collections.abc import Callable
from functools import cache, partial

import torch
import triton
from torch import Tensor

from problem import (
    DTYPES,
    PATTERNS,
    BlockSparse,
    Reference,
    random_mask,
    random_matrix,
    random_operands,
)
from rows import Row, WrongError, serve, timed
from shim import Library, Plan, SddmmPlan
from timing import Launch, Timing, time_burst, time_sustained
from triton_peer import best_launcher

SIZE = 8192
# The types of the inputs and of the result, and the timer.
FORMS = {
    "fp16": ("fp16", "fp16", time_burst),
    "bf16": ("bf16", "bf16", time_burst),
    "fp32 result": ("fp16", "fp32", time_burst),
    "sustained": ("fp16", "fp16", time_sustained),
}

library = cache(Library)


def checked(name: str, launch: Launch, reference: Reference, out: Tensor) -> dict[str, Launch]:
    if fault := reference.fault(launch, out):
        raise WrongError(name, fault)
    return {name: launch}


def product(name: str, plan: Plan, dense: Tensor, b: Tensor, c: Tensor) -> dict[str, Launch]:
    return checked(name, partial(plan.spmm, b, c), Reference(dense, b, c.dtype), c)


def square(block: int, density: float, pattern: str = "uniform") -> BlockSparse:
    return BlockSparse.random(random_mask(pattern, SIZE // block, SIZE // block, density), block)


def large(block: int, density: float, form: str = "fp16") -> Row:
    """Beside Triton and dense cuBLAS. The portable kernel joins in the plain form."""
    given, result, timer = FORMS[form]
    a, b = random_operands(SIZE, block, density, DTYPES[given])
    c = torch.empty_like(b, dtype=DTYPES[result])
    reference, plan = Reference(a.dense, b, c.dtype), Plan(library(), a, SIZE)
    launches = checked("ridgeline", partial(plan.spmm, b, c), reference, c)
    if form == "fp16":
        launches |= checked("portable", partial(plan.pinned("portable").spmm, b, c), reference, c)
    config, launches["triton"] = best_launcher(a, b, c, reference)
    dense = partial(torch.mm, a.dense, b, out=c)
    launches["dense"] = dense if c.dtype == b.dtype else partial(dense, out_dtype=c.dtype)
    reference.require(launches["dense"], c)
    results = timed(timer(launches), ("triton", "dense"), 2 * a.values.numel() * SIZE)
    results[-1].flops = 2 * SIZE**3
    return Row(results, {"kernel": plan.kernel(b), "triton": triton.__version__, "tile": config})


def layer(block: int, tokens: int) -> Row:
    """x A^T, with A 14336 x 4096 at density 0.125."""
    a = BlockSparse.random(random_mask("uniform", 14336 // block, 4096 // block, 0.125), block)
    x, y = random_matrix(tokens, 4096), random_matrix(tokens, 14336)
    plan = Plan(library(), a, tokens)
    launches = product("ridgeline", plan, a.dense, x.T, y.T)
    launches["with bias"] = partial(plan.spmm, x.T, y.T, random_matrix(1, 14336))
    launches["dense"] = partial(torch.mm, x, a.dense.T, out=y)
    return Row(timed(time_burst(launches), ["dense"]), {"kernel": plan.kernel(x.T)})


def patterns(block: int, density: float) -> Row:
    """Each has equally many blocks."""
    b, c = random_matrix(SIZE, SIZE), random_matrix(SIZE, SIZE)
    launches: dict[str, Launch] = {}
    for pattern in PATTERNS:
        a = square(block, density, pattern)
        launches |= product(pattern, Plan(library(), a, SIZE), a.dense, b, c)
    return Row(timed(time_burst(launches), flops=2 * a.values.numel() * SIZE))


def training(block: int, by: str) -> Row:
    """At density 0.22, with operands stored by rows or by columns."""
    a = square(block, 0.22)
    b, gradient, c = (random_matrix(SIZE, SIZE, by == "columns") for _ in range(3))
    forward, values = Plan(library(), a, SIZE), torch.empty_like(a.values).flatten(1)
    launches = product("forward", forward, a.dense, b, c)
    launches |= product("transposed", Plan(library(), a, SIZE, True), a.dense.T, gradient, c)
    reference = Reference(gradient, b.T, values.dtype)
    reference.sample(a)
    sampled = partial(SddmmPlan(library(), a).sddmm, gradient, b, values)
    launches |= checked("sampled", sampled, reference, values)
    launches["set_values"] = partial(forward.set_values, a.values)
    results = timed(time_burst(launches), flops=2 * values.numel() * SIZE)
    results[-1].flops = None
    return Row(results)


def planning(block: int, density: float) -> Row:
    """By wall clock, with packing, for a matrix that is on the GPU."""

    def nanoseconds(make: Callable[[], object]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter_ns()
        _made = make()  # Freeing it is not timed.
        return time.perf_counter_ns() - start

    a = square(block, density)
    plans: dict[str, Callable[[], object]] = {
        "SpmmPlan": partial(Plan, library(), a, SIZE),
        "transposed": partial(Plan, library(), a, SIZE, True),
        "SddmmPlan": partial(SddmmPlan, library(), a),
    }
    overhead = Plan(library(), a, SIZE).bytes / a.values.nbytes - 1
    timings = {name: Timing([nanoseconds(make) for _ in range(7)]) for name, make in plans.items()}
    return Row(timed(timings), {"overhead": overhead})


if __name__ == "__main__":
    # Every contender accumulates in fp32.
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    serve(large, layer, patterns, training, planning)
