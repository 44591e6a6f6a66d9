import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

STORED = Path(__file__).parents[2] / "compatibility/0.1.0/runs/made-up/rows/0001/profile"


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def report(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def kernels(self):
        return {kernel["name"].split("(")[0]: kernel for kernel in self.report["kernels"]}

    @property
    def launches(self):
        return {name: kernel["launches"] for name, kernel in self.kernels.items()}

    @property
    def counted(self):
        return {n for n, kernel in self.kernels.items() if kernel["bound"]["verdict"] != "unknown"}

    @property
    def incomplete(self):
        return self.report["sources"][0]["incomplete"]

    @property
    def warnings(self):
        return "\n".join(self.report["warnings"])


def start(*arguments, **options):
    command = [os.environ["RIDGELINE_BIN"], *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(command, text=True, errors="replace", **pipes | options)


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    return Result(process.returncode, stdout, stderr)


def ridgeline(*arguments, **options):
    return finish(start(*arguments, **options))


def analyze(path):
    return ridgeline("analyze", path, "--format", "json")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
