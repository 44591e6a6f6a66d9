"""Cases of claims.toml: RMSNorm, sum and add, checked against fp64 and timed beside PyTorch."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch._functorch import config as autograd_config
from torch.nn import functional

from rows import Row, WrongError, serve, timed
from shim import Library, Streaming
from timing import Launch, time_burst

EPS = 1e-6


@dataclass
class Case:
    ours: Launch
    outputs: list[Tensor]  # Those of `ours`.
    exact: Callable[[], Sequence[Tensor]]  # In fp64, from the inputs as they are before a launch.
    peers: dict[str, Launch]
    bytes: int
    in_place: bool = False


def size_of(*tensors: Tensor) -> int:
    return sum(int(tensor.nbytes) for tensor in tensors)


def norm(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + EPS) * weight).to(x.dtype)


def native_norm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, EPS)


def norm_peers(
    prepare: Callable[[Callable[..., Any]], Launch], form: Callable[..., Any] = lambda f: f
) -> dict[str, Launch]:
    torch.compiler.reset()  # Or it would stop compiling after a few shapes.
    return {
        "compiled": prepare(torch.compile(form(norm), dynamic=False, fullgraph=True)),
        "F.rms_norm": prepare(form(native_norm)),
        "unfused": prepare(form(norm)),
    }


def forward(ours: Streaming, x: Tensor) -> Case:
    weight, y = torch.randn_like(x[0]), torch.empty_like(x)
    return Case(
        lambda: ours.rms_norm(x, weight, y, EPS),
        [y],
        lambda: [norm(x.double(), weight)],
        norm_peers(lambda f: lambda: f(x, weight)),
        size_of(x, weight, y),
    )


def fused(ours: Streaming, x: Tensor) -> Case:
    weight, residual = torch.randn_like(x[0]), torch.randn_like(x)
    total, y = torch.empty_like(x), torch.empty_like(x)

    def after_adding(f: Callable[..., Any]) -> Callable[..., Any]:
        def both(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
            total = x + residual
            return total, f(total, weight)

        return both

    return Case(
        lambda: ours.add_rms_norm(x, residual, weight, total, y, EPS),
        [total, y],
        lambda: [x.double() + residual, norm((x + residual).double(), weight)],
        norm_peers(lambda f: lambda: f(x, residual, weight), after_adding),
        size_of(x, residual, weight, total, y),
    )


def backward(ours: Streaming, x: Tensor) -> Case:
    weight, dy = torch.randn_like(x[0]), torch.randn_like(x)
    dx, dweight = torch.empty_like(x), torch.empty_like(weight)
    workspace = ours.backward_workspace(x)

    def gradients(f: Callable[..., Any], dtype: torch.dtype = x.dtype) -> Callable[[], Any]:
        inputs = [tensor.detach().to(dtype).requires_grad_() for tensor in (x, weight)]
        y, given = f(*inputs), dy.to(dtype)
        return lambda: torch.autograd.grad(y, inputs, given, retain_graph=True)

    return Case(
        lambda: ours.rms_norm_backward(x, weight, dy, dx, dweight, EPS, workspace),
        [dx, dweight],
        lambda: gradients(norm, torch.float64)(),
        norm_peers(gradients),
        size_of(x, weight, dy, dx, dweight),
    )


def summed(ours: Streaming, x: Tensor) -> Case:
    result, workspace = x.new_empty(len(x)), ours.sum_workspace(x)
    return Case(
        lambda: ours.sum(x, result, workspace),
        [result],
        lambda: [x.double().sum(1)],
        {"torch.sum": x.sum if len(x) == 1 else lambda: x.sum(1)},
        size_of(x, result),
    )


def added(ours: Streaming, x: Tensor, in_place: bool) -> Case:
    y = torch.randn_like(x)
    z = x if in_place else torch.empty_like(x)
    return Case(
        lambda: ours.add(x, y, z),
        [z],
        lambda: [x.double() + y],
        {"torch.add": lambda: torch.add(x, y, out=z)},
        size_of(x, y, z),
        in_place,
    )


def wrong_elements(case: Case) -> int:
    """Those off by more than a rounding, and fp32's error in a value of the usual size."""
    exact = case.exact()
    if not case.in_place:
        for output in case.outputs:
            output.fill_(torch.nan)
    case.ours()
    wrong = 0
    for got, right in zip(case.outputs, exact, strict=True):
        slack = right.abs() * torch.finfo(got.dtype).eps + right.square().mean().sqrt() * 2**-14
        wrong += int((~((got - right).abs() <= slack)).sum())
    return wrong


def race(case: Case) -> Row:
    if wrong := wrong_elements(case):
        raise WrongError("ridgeline", f"{wrong} elements are wrong")
    source = torch.randint(256, (case.bytes // 2,), dtype=torch.uint8, device="cuda")
    copied = torch.empty_like(source)
    peers = {**case.peers, "copy": lambda: copied.copy_(source)}
    rounds = 8 if case.bytes > 32 << 20 else 24  # The events' steps matter in a short launch.
    return Row(timed(time_burst({"ridgeline": case.ours, **peers}, rounds), peers, size=case.bytes))


def sum_errors(count: int, draws: int = 20) -> dict[str, float]:
    """The mean error of a sum. One draw would compare only the luck of a rounding."""
    errors: dict[str, float] = defaultdict(float)
    for name, draw in ("normal", torch.randn), ("uniform", torch.rand):
        for _ in range(draws):
            x = draw(1, count, device="cuda")
            result, exact = x.new_empty(1), float(x.double().sum())
            kernels().sum(x, result, kernels().sum_workspace(x))
            errors[f"ridgeline {name}"] += abs(float(result) - exact) / draws
            errors[f"torch.sum {name}"] += abs(float(x.sum()) - exact) / draws
    return errors


@cache
def kernels() -> Streaming:
    return Streaming(Library())


def matrix(shape: str, dtype: torch.dtype) -> Tensor:
    """Normal random values, in a shape such as "4096x8192"."""
    return torch.randn([int(size) for size in shape.split("x")], dtype=dtype, device="cuda")


def rmsnorm(form: str, shape: str) -> Row:
    make = {"forward": forward, "residual": fused, "backward": backward}[form]
    return race(make(kernels(), matrix(shape, torch.float16)))


def whole_sum(power: int) -> Row:
    row = race(summed(kernels(), torch.randn(1, 1 << power, device="cuda")))
    return Row(row.results, sum_errors(1 << power))


def line_sums(of: str, shape: str) -> Row:
    x = matrix(shape, torch.float32)
    return race(summed(kernels(), x if of == "rows" else x.T))


def add(in_place: bool, power: int) -> Row:
    return race(added(kernels(), torch.randn(1, 1 << power, device="cuda"), in_place))


if __name__ == "__main__":
    autograd_config.donated_buffer = False  # A backward pass is run many times.
    serve(rmsnorm, whole_sum, line_sums, add)
