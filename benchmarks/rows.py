"""The command's side of a suite's `timing = "batch"`, which docs/run.md describes."""

import json
import os
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from timing import Timing, require_gpu


@dataclass
class Result:
    name: str
    peer: bool = False
    samples_ns: list[float] | None = None
    wrong: str | None = None
    flops: int | None = None
    bytes: int | None = None


@dataclass
class Row:
    results: list[Result]
    # What is not a time. It is kept in the row's folder, as figures.json.
    figures: Mapping[str, object] = field(default_factory=dict)


def timed(
    timings: Mapping[str, Timing],
    peers: Collection[str] = (),
    flops: int | None = None,
    size: int | None = None,
) -> list[Result]:
    return [
        Result(name, name in peers, timing.samples_ns, flops=flops, bytes=size)
        for name, timing in timings.items()
    ]


class WrongError(Exception):
    """The arguments are a contender's name and what is wrong with its result."""


def serve(*cases: Callable[..., Row]) -> None:
    """Runs the case that the command line names, with each row's parameters as its arguments."""
    by_name = {case.__name__: case for case in cases}
    if "RIDGELINE_ROWS" not in os.environ or len(sys.argv) != 2 or sys.argv[1] not in by_name:
        sys.exit(
            f"This is a command for a suite such as claims.toml. It takes: {', '.join(by_name)}"
        )
    require_gpu()
    for wanted in json.loads(Path(os.environ["RIDGELINE_ROWS"]).read_text())["rows"]:
        torch.manual_seed(0)
        try:
            row = by_name[sys.argv[1]](**wanted["params"])
        except WrongError as error:
            row = Row([Result(error.args[0], wrong=error.args[1])])
        path = Path(wanted["results"])
        path.with_name("figures.json").write_text(
            json.dumps({"torch": torch.__version__, **row.figures})
        )
        results = [asdict(result) for result in row.results]
        gpu = torch.cuda.get_device_name()
        path.write_text(json.dumps({"schema": 1, "gpu": gpu, "results": results}))
