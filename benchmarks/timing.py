"""Interleaved GPU timing. A contender queues its work on PyTorch's current stream."""

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import torch

Launch = Callable[[], object]

# Five times an H100's L2. It is read, not written, so no dirty lines are left to write back.
FLUSH_BYTES = 256 << 20
# About 0.5 ms: the host queues the launch and both events while the GPU spins.
DELAY_CYCLES = 1_000_000
# A contender that outlasts this waits for the GPU itself, and its host time counts.
MOST_DELAY_CYCLES = 16 * DELAY_CYCLES


@dataclass(frozen=True)
class Timing:
    samples_ns: list[float]

    @property
    def median_ns(self) -> float:
        return statistics.median(self.samples_ns)


def require_gpu() -> None:
    """Exits with status 3 if there is none."""
    if not torch.cuda.is_available():
        print("PyTorch finds no CUDA device.", file=sys.stderr)
        sys.exit(3)


def _turns(names: list[str], rounds: int) -> Iterator[str]:
    """Every name once a round, each round starting one name later."""
    for first in range(rounds):
        yield from (names[(first + i) % len(names)] for i in range(len(names)))


def _mark() -> torch.cuda.Event:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def _burst_ns(launch: Launch, launches: int, flush: torch.Tensor) -> list[float]:
    """A launch that the GPU had to wait for is repeated behind a longer delay."""
    spans: list[tuple[torch.cuda.Event, torch.cuda.Event]] = []
    delay = DELAY_CYCLES
    while len(spans) < launches:
        flush.max()
        torch.cuda._sleep(delay)
        start = _mark()
        launch()
        stop = _mark()
        if start.query() and delay < MOST_DELAY_CYCLES:
            delay *= 2
        else:
            spans.append((start, stop))
    torch.cuda.synchronize()
    return [start.elapsed_time(stop) * 1e6 for start, stop in spans]


def time_burst(
    contenders: Mapping[str, Launch], rounds: int = 8, launches: int = 3
) -> dict[str, Timing]:
    """Single launches from a cold L2, in short bursts with the card rested between them."""
    flush = torch.zeros(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    for launch in contenders.values():
        _burst_ns(launch, 2, flush)
    time.sleep(0.02 * rounds)
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for name in _turns(list(contenders), rounds):
        burst = _burst_ns(contenders[name], launches, flush)
        samples[name] += burst
        time.sleep(max(0.01, 3 * sum(burst) * 1e-9))
    return {name: Timing(values) for name, values in samples.items()}


def time_sustained(
    contenders: Mapping[str, Launch], seconds: float = 1.0, rounds: int = 2
) -> dict[str, Timing]:
    """Back-to-back launches for `seconds` a turn, of which the second half is kept.

    The launches are replayed from a CUDA graph, so that Python's time stays out.
    """
    windows, graphs = 20, {}
    for name, single in time_burst(contenders, rounds=1).items():
        launches = math.ceil(seconds * 1e9 / windows / single.median_ns)
        captured = min(launches, 20)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(captured):
                contenders[name]()
        graphs[name] = graph, captured, round(launches / captured)
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for name in _turns(list(contenders), rounds):
        graph, captured, replays = graphs[name]
        marks = []
        for _ in range(windows):
            for _ in range(replays):
                graph.replay()
            marks.append(_mark())
        torch.cuda.synchronize()
        kept = pairwise(marks[windows // 2 - 1 :])
        samples[name] += [a.elapsed_time(b) * 1e6 / (captured * replays) for a, b in kept]
        time.sleep(seconds / 4)
    return {name: Timing(values) for name, values in samples.items()}
