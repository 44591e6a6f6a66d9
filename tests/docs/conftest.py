"""A scratch folder with the files that the docs' commands name, on a machine with a made-up GPU."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from blocks import ROOT
from fake_gpu import Machine

DATA = ROOT / "examples/data"
FIXTURES = ROOT / "tests/evidence/fixtures"

# ridgeline tells a format by its content. So a disassembly, here without its local memory and its
# call, stands in for a binary, in builds that have no CUDA tools too.
BINARY = (FIXTURES / "code/cuobjdump.txt").read_bytes()
BINARY = re.sub(rb"(STL|CALL)[^;]*", b"NOP ", BINARY).replace(b"STACK:16", b"STACK:0")
# The real suites take hours on a CPU. test_files.py tries them.
SUITE = b'schema = 1\n[[case]]\nname = "train"\ncommand = ["python", "train.py"]\nrepeats = 1\n'

STAND_INS = {
    "A.mtx": DATA / "a.mtx",
    "B.npy": DATA / "b.npy",
    "examples/data/a.mtx": DATA / "a.mtx",
    "examples/data/b.npy": DATA / "b.npy",
    "*.ncu-rep": DATA / "spmm_h100.ncu-repz",
    "timeline.sqlite": FIXTURES / "timeline/nsys.sqlite",
    "build.log": FIXTURES / "code/ptxas_whole.txt",
    "ceilings.json": ROOT / "tests/cli/samples/ceilings.json",
    "kernels.o": BINARY,
    "libmine.so": BINARY,
    "suite.toml": SUITE,
    "benchmarks/claims.toml": SUITE,
}

# What `python ANYTHING` and `./bench` do.
PROGRAM = """
for step in range(25):
    with gpu.range("step"):
        gpu.launch("work", (300_000 if "naive" in sys.argv else 100_000) + step % 3)
"""


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        machine = Machine(folder)
        for script in (machine.folder / "python", folder / "bench"):
            script.write_text(f'#!/bin/sh\nexec {shlex.join(machine.program(PROGRAM))} "$@"\n')
            script.chmod(0o755)
        self.environment = machine.environment | {"CUDA_VISIBLE_DEVICES": "", "COLUMNS": "100"}

    def supply(self, name):
        """Makes the file, if it has a stand-in and no earlier command has written it."""
        path = self.folder / name
        if path.exists():
            return
        if Path(name).match("runs/*"):
            self.supply("suite.toml")
            self.ridgeline("run", "suite.toml", "--run-id", path.name)
        for glob, source in STAND_INS.items():
            if Path(name).match(glob):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source if isinstance(source, bytes) else source.read_bytes())

    def ridgeline(self, *arguments, status=0):
        command = [os.environ["RIDGELINE_BIN"], *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == status, f"{arguments}\n{done.stdout}{done.stderr}"
        return done


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)
