"""Every text file that the program reads, saved again in each of the ways that people do.

The result must be the same, or the message must name the cause.
"""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import resaving
from spmm_harness import ridgeline

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/evidence/fixtures"
RUN = ROOT / "tests/compatibility/0.1.0/runs/made-up"
PROFILE = RUN / "rows/0001/profile"
MADE_UP = Path(__file__).with_name("samples")
BENCH = ["bench", "spmm", "--backend=cpu", "--m=64", "--n=16", "--k=64", "--block=16"]

TITLE = f'line 1: .*"{resaving.TITLE}"'
NOT_UTF8 = {"utf-16": "UTF-16"}
JSON = {"title": f"{TITLE} is above the JSON"}
TOML = NOT_UTF8 | {"title": f"{TITLE} .* must start with #"}


def report(*arguments):
    """The exit status, the report but for its line numbers, and the messages."""
    result = ridgeline(*arguments, "--format", "json")
    found = json.loads(result.stdout or "null", object_hook=lambda item: item | {"line": None})
    return result.returncode, found, result.stderr


def analyze(path):
    status, analysis, messages = report("analyze", path)
    if analysis:  # They quote the file, in its letter case.
        analysis["warnings"] = [warning.lower() for warning in analysis["warnings"]]
    return status, analysis, messages


def compare(path):
    return report("compare", path, path)


def reopen(folder):
    return report("run", folder)


def multiply(path):
    c = path.with_name("c.npy")
    result = ridgeline("spmm", path, ROOT / "examples/data/b.npy", "-o", c, "--backend", "cpu")
    return result.returncode, result.stdout and np.load(c).tolist(), result.stderr


def roofline(path):
    return report("roofline", "--ceilings", path, "--dtype=fp16", "--flops=1T", "--bytes=1GB")


def check(policy):
    return report("check", FIXTURES / "ncu/raw.csv", "--policy", policy)


def run(suite):
    runs = suite.with_name("runs")
    shutil.rmtree(runs, ignore_errors=True)
    status, ran, messages = report("run", suite, "--runs", runs, "--run-id", "one")
    if ran is None:
        return status, None, messages
    (row,) = ran["rows"]
    return status, (row["results"], ran["claims"]), row["failure"]


@dataclass
class Sample:
    path: Path
    read: Callable
    causes: dict[str, str] = field(default_factory=dict)  # Of the ways that are refused.
    folder: Path | None = None  # It holds the sample, and is copied with it.
    given: str = "."  # What is read in that folder.
    made_by: list | None = None  # The command that writes the sample.

    def place_in(self, directory):
        """Returns where the sample now is, and what to read."""
        if self.folder:
            folder = shutil.copytree(self.folder, directory / "saved")
            return folder / self.path.relative_to(self.folder), folder / self.given
        path = directory / self.path.name
        if self.made_by:
            ridgeline(*self.made_by, "--format", "json", "-o", path)
        else:
            shutil.copy(self.path, path)
        return path, path


def captures():
    for tool in ("ncu", "timeline", "code"):
        for path in sorted((FIXTURES / tool).iterdir()):
            if path.suffix in (".txt", ".csv", ".tsv", ".json"):
                yield Sample(path, analyze, JSON | NOT_UTF8 if path.suffix == ".json" else {})


SAMPLES = [
    *captures(),
    Sample(MADE_UP / "ncu_log.csv", analyze),
    Sample(ROOT / "examples/data/a.mtx", multiply, NOT_UTF8),
    Sample(PROFILE / "process-1.trace", analyze),
    Sample(PROFILE / "process-1.trace", analyze, folder=PROFILE),
    Sample(PROFILE / "profile.json", analyze, JSON, PROFILE),
    Sample(RUN / "run.json", reopen, JSON, RUN),
    Sample(RUN / "rows/0001/row.json", reopen, JSON, RUN),
    Sample(Path("analysis.json"), compare, JSON, made_by=["analyze", PROFILE]),
    Sample(Path("bench.json"), compare, JSON, made_by=BENCH),
    Sample(MADE_UP / "nvbench.json", compare, JSON),
    Sample(MADE_UP / "results.json", compare, JSON),
    Sample(MADE_UP / "results.json", run, JSON, MADE_UP, "suite.toml"),
    Sample(MADE_UP / "suite.toml", run, TOML, MADE_UP, "suite.toml"),
    Sample(MADE_UP / "policy.toml", check, TOML),
    Sample(MADE_UP / "ceilings.json", roofline, JSON),
]


def cases():
    for sample in SAMPLES:
        ways = resaving.CSV if sample.path.suffix in (".csv", ".tsv") else resaving.TEXT
        name = f"{sample.read.__name__} {'folder with ' if sample.folder else ''}{sample.path.name}"
        for way in ways:
            yield pytest.param(sample, way, id=f"{name}, {way}")


@pytest.mark.parametrize(("sample", "way"), list(cases()))
def test_the_same_result_or_the_cause(sample, way, tmp_path):
    path, given = sample.place_in(tmp_path)
    expected = sample.read(given)
    assert expected[0] == 0, expected

    path.write_bytes(resaving.CSV[way](path.read_text()))
    found = sample.read(given)
    if way in sample.causes:
        assert found[0] != 0
        assert re.search(sample.causes[way], found[2]), found[2]
    else:
        assert found == expected


@pytest.mark.parametrize("sample", list(captures()), ids=lambda sample: sample.path.name)
def test_a_title_may_stand_above_the_byte_order_mark(sample, tmp_path):
    path, _ = sample.place_in(tmp_path)
    path.write_text(f"{resaving.TITLE}\n{sample.path.read_text()}")
    expected = analyze(path)
    path.write_text(f"{resaving.TITLE}\n\ufeff{sample.path.read_text()}")
    assert analyze(path)[:2] == expected[:2]


@pytest.mark.parametrize("name", ["summaries", "trace", "kern_gb_sum_boxed"])
def test_names_cut_short_are_not_taken_for_whole_in_windows_ansi(name, tmp_path):
    path = tmp_path / "saved.txt"
    path.write_text((FIXTURES / f"timeline/nsys_{name}.txt").read_text(), encoding="cp1252")
    status, _, message = analyze(path)
    assert status == 2 and "save it as UTF-8" in message
