#!/usr/bin/env python3
"""Runs the tests that need a GPU from a finished build, and fails if there is no GPU.

A GoogleTest case needs one if it skips while the GPU is hidden. A pytest case does if it has
"gpu" in its name, takes the fixture `gpu` or the parameter "cuda", or its file's docstring says
"Needs a GPU".
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
# The other suites time things, read counters or watch memory, so each gets the GPU to itself.
SHARING = re.compile(r"kernels_test|dense_test|tests/python/")
# These take tens of GiB each, so those of one program run in turn.
HUGE = re.compile(r"Huge")
NOT_FOR_SANITIZERS = re.compile(r"Huge|ManyShort|SeveralWaves|GpuMode|GpuClock|GpuTrials")
SANITIZER_DEFAULTS = {"RIDGELINE_SOAK_CASES": "60", "RIDGELINE_HANG_SECONDS": "600"}
# racecheck follows every access to shared memory, which for all routes of all calls takes too long.
RACECHECK_DEFAULTS = {"RIDGELINE_ROUTE_STEP": "8"}
# These take it minutes, and only repeat the launches of other tests, or widen them.
NOT_FOR_RACECHECK = re.compile(r"ThreadsShare|EveryKindOfWidth")
NO_GPU = re.compile(r"needs a GPU|no (usable )?GPU|no NVIDIA driver|no CUDA-capable|no GPU code")
PYTEST = [sys.executable, "-m", "pytest"]
GTEST_REPORT = "--gtest_output=xml:REPORT.xml"


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """This file is also the plug-in that leaves pytest only the GPU's tests."""
    items[:] = [
        item
        for item in items
        if re.search(r"(?<!without_a_)(?<!missing_)gpu", item.name.split("[")[0])
        or "gpu" in item.fixturenames
        or re.search(r"[\[-]cuda[\]-]", item.name)
        or "Needs a GPU" in (item.module.__doc__ or "")
    ]


@dataclass
class Result:
    status: int
    output: str
    ran: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # The reason, by name.


@dataclass
class Job:
    suite: str  # A program's name, or a file of pytest's.
    tests: list[str]
    tool: str = ""


class Runner:
    def __init__(self, build: Path, timeout: int) -> None:
        self.bin = build / "bin"
        self.timeout = timeout
        self.environment = os.environ | {
            "PATH": os.environ["PATH"] + ":/usr/local/cuda/bin",
            "PYTHONPATH": os.pathsep.join(
                filter(None, [f"{build}/python", f"{ROOT}/scripts", os.getenv("PYTHONPATH")])
            ),
            "RIDGELINE_BIN": f"{self.bin}/ridgeline",
            "RIDGELINE_BUILD_DIR": str(build),
        }

    def call(self, command: list[str], environment: dict[str, str] | None = None) -> Result:
        """In the command, REPORT stands for a scratch file, which is read if it is JUnit's XML."""
        with tempfile.TemporaryDirectory() as scratch:
            words = [re.sub(r"REPORT(?=\.\w+$)", f"{scratch}/report", word) for word in command]
            done = subprocess.run(
                ["timeout", "--verbose", "--kill-after=5", str(self.timeout), *words],
                cwd=ROOT,
                env=self.environment | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            result = Result(done.returncode, done.stdout)
            for report in Path(scratch).glob("report.xml"):
                for case in ElementTree.parse(report).iter("testcase"):
                    if (skip := case.find("skipped")) is not None:
                        reason = skip.get("message", "").strip().split("\n")[-1]
                        result.skipped[f"{case.get('classname')}.{case.get('name')}"] = reason
                    elif case.get("status") != "notrun":
                        result.ran += 1
        return result

    def require_gpu(self) -> None:
        files = ["examples/data/a.mtx", "examples/data/b.npy", "-o", "REPORT.npy"]
        result = self.call([f"{self.bin}/ridgeline", "spmm", *files, "--backend", "cuda"])
        if result.status != 0:
            sys.exit(f"gpu_tests: cannot run on a GPU: {result.output.strip()}")

    def suites(self) -> list[str]:
        """The programs with the CUDA runtime, and the files of folders that skip without a GPU."""
        programs = [p.name for p in self.bin.glob("*_test") if b"libcuda.so" in p.read_bytes()]
        folders = {
            file.parent
            for file in ROOT.glob("tests/**/*.py")
            if "pytest.skip" in (text := file.read_text()) and NO_GPU.search(text)
        }
        files = [
            str(file.relative_to(ROOT))
            for folder in folders
            for file in folder.glob("test_*.py")
            if re.search(r"gpu|GPU|cuda|\bdevice[,)]", file.read_text())
        ]
        return sorted(programs) + sorted(files)

    def find(self, suite: str) -> list[str] | Result:
        """The suite's tests that need a GPU, or what went wrong."""
        if suite.endswith(".py"):
            result = self.call([*PYTEST, "-p", "gpu_tests", "--collect-only", "-q", suite])
            found = [line for line in result.output.splitlines() if line.startswith(f"{suite}::")]
            return found if result.status in (0, 5) else result
        # Failures here are the business of `make test`. The filter only saves time.
        command = [f"{self.bin}/{suite}", "--gtest_filter=-*/cpu:Cpu/*:*OnTheCpu", GTEST_REPORT]
        result = self.call(command, {"CUDA_VISIBLE_DEVICES": ""})
        return list(result.skipped) if result.ran or result.skipped else result

    def run(self, job: Job) -> Result:
        is_python = job.suite.endswith(".py")
        if is_python:
            command = [*PYTEST, "--junitxml=REPORT.xml", *job.tests]
        else:
            command = [f"{self.bin}/{job.suite}", f"--gtest_filter={':'.join(job.tests)}"]
            command.append(GTEST_REPORT)
        if not job.tool:
            return self.call(command)
        # PyTorch never frees its pool.
        leaks = ["--leak-check", "full"] if job.tool == "memcheck" and not is_python else []
        sanitizer = ["compute-sanitizer", "--tool", job.tool, "--error-exitcode", "1", *leaks]
        defaults = SANITIZER_DEFAULTS | (RACECHECK_DEFAULTS if job.tool == "racecheck" else {})
        return self.call(sanitizer + command, defaults | self.environment)


def jobs_of(suite: str, tests: list[str], tool: str, workers: int) -> list[Job]:
    if tool == "racecheck":
        # A few tests take it a hundred times as long as the rest, so fixed shards end far apart.
        return [Job(suite, [test], tool) for test in tests if not NOT_FOR_RACECHECK.search(test)]
    if not tool and not SHARING.match(suite):
        return [Job(suite, tests)] if tests else []
    huge = [test for test in tests if HUGE.search(test)]
    rest = [test for test in tests if test not in huge]
    # Python takes seconds to start, which a few tests are not worth.
    count = min(len(rest) // 16 + 1, workers) if suite.endswith(".py") else workers
    shards = [huge] + [rest[first::count] for first in range(count)]
    return [Job(suite, shard, tool) for shard in shards if shard]


def fault_of(job: Job, result: Result) -> str:
    if result.status != 0:
        return f"exit status {result.status}"
    if result.ran + len(result.skipped) != len(job.tests):
        return f"{result.ran + len(result.skipped)} of {len(job.tests)} tests were reported"
    missing = [name for name, reason in result.skipped.items() if NO_GPU.search(reason)]
    return f"{missing[0]} found no GPU, or no program to run on it" if missing else ""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", help="the starts of their names, such as dense_test or tests/python")
    add("--build", type=Path, default=ROOT / "build", help="the folder with bin/ and python/")
    add("--sanitize", metavar="TOOL,...", help="of compute-sanitizer: memcheck,racecheck,synccheck")
    add("--only", metavar="REGEX", default="", help="run only the tests whose names match")
    add("--skip", metavar="REGEX", help="leave out the tests whose names match")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16), help="at a time")
    add("--timeout", type=int, default=1800, metavar="SECONDS", help="of each process")
    add("--list", action="store_true", help="only name the tests, which needs no GPU")
    add("--verbose", action="store_true", help="also show the output of what passes")
    return parser.parse_args()


def chosen_suites(runner: Runner, arguments: argparse.Namespace) -> list[str]:
    suites = runner.suites()
    for start in arguments.suites:
        if not any(suite.startswith(start) for suite in suites):
            sys.exit(f"gpu_tests: no suite's name starts with {start}")
    if arguments.suites:
        return [suite for suite in suites if suite.startswith(tuple(arguments.suites))]
    # The programs launch every kernel. From Python, a sanitizer would mostly see PyTorch's.
    return [suite for suite in suites if not (arguments.sanitize and suite.endswith(".py"))]


def is_chosen(test: str, arguments: argparse.Namespace) -> bool:
    return bool(re.search(arguments.only, test)) and not (
        (arguments.skip and re.search(arguments.skip, test))
        or (arguments.sanitize and NOT_FOR_SANITIZERS.search(test))
    )


def run_jobs(runner: Runner, jobs: list[Job], arguments: argparse.Namespace) -> list[str]:
    """Reports on each job as it ends, and returns the failures."""

    def run(job: Job) -> tuple[Result, str]:
        start = time.monotonic()
        result = runner.run(job)
        fault = fault_of(job, result)
        what = f"{job.tool} {job.suite}, {len(job.tests)} from {job.tests[0]}".strip()
        line = f"FAILED {what}: {fault}" if fault else f"passed {what}"
        shown = result.output if fault or arguments.verbose else ""
        print(f"{shown}{line} ({time.monotonic() - start:.0f} s)\n", end="", flush=True)
        return result, line if fault else ""

    sharing = [job for job in jobs if job.tool or SHARING.match(job.suite)]
    sharing.sort(key=lambda job: not HUGE.search(job.tests[0]))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        ended = list(pool.map(run, sharing))
    ended += [run(job) for job in jobs if job not in sharing]

    reasons = Counter(reason for result, _ in ended for reason in result.skipped.values())
    for reason, count in reasons.items():
        print(f"{count} skipped: {reason}")
    ran = sum(result.ran for result, _ in ended)
    print(f"{ran} tests ran")
    return [line for _, line in ended if line] + ([] if ran else ["FAILED: no test ran"])


def main() -> int:
    arguments = parse_arguments()
    runner = Runner(arguments.build.resolve(), arguments.timeout)
    if not arguments.list:
        runner.require_gpu()
        if arguments.sanitize and not shutil.which(
            "compute-sanitizer", path=runner.environment["PATH"]
        ):
            sys.exit("gpu_tests: compute-sanitizer is not on the PATH, nor in /usr/local/cuda/bin")

    suites = chosen_suites(runner, arguments)
    failures = []
    chosen = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for suite, found in zip(suites, pool.map(runner.find, suites), strict=True):
            if isinstance(found, Result):
                print(found.output)
                failures.append(f"FAILED {suite}: its tests cannot be listed")
            else:
                chosen[suite] = [test for test in found if is_chosen(test, arguments)]

    if arguments.list:
        for suite, tests in chosen.items():
            for test in tests:
                print(test if suite.endswith(".py") else f"{suite} {test}")
    else:
        jobs = [
            job
            for tool in (arguments.sanitize or "").split(",")
            for suite, tests in chosen.items()
            for job in jobs_of(suite, tests, tool, arguments.jobs)
        ]
        failures += run_jobs(runner, jobs, arguments)
    for failure in failures:
        print(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
