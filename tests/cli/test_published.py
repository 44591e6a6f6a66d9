"""The manual's figures are those of the stored run."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ARCHIVE = "benchmarks/h100.tar.xz"


def check(root):
    script = [sys.executable, ROOT / "benchmarks/publish", "--check", "--root", root]
    command = [*script, "--program", os.environ["RIDGELINE_BIN"]]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_manual_and_the_suite_agree_with_the_run():
    done = check(ROOT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("README.md", " TFLOP/s |", "0 TFLOP/s |"),
        ("docs/performance.md", "| refuted |", "| supported |"),
        ("docs/images/spmm.svg", '<rect x="', '<rect x="1'),
        ("benchmarks/claims.toml", "speedup = 1.1", "speedup = 1.0"),
    ],
)
def test_a_changed_figure_is_noticed(tmp_path, name, old, new):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "benchmarks").mkdir()
    for file in ("README.md", "benchmarks/claims.toml", ARCHIVE):
        shutil.copy(ROOT / file, tmp_path / file)
    (tmp_path / name).write_text((ROOT / name).read_text().replace(old, new, 1))
    done = check(tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith(name)


def test_the_memory_bound_kernels_meet_their_policy(tmp_path):
    with tarfile.open(ROOT / ARCHIVE) as tar:
        tar.extractall(tmp_path)
    marks = ("--n=65536", "--backward=true", "--n=268435456")
    profiles = [
        profile
        for profile in tmp_path.glob("h100/rows/*/profile")
        if any(mark in (profile.parent / "row.json").read_text() for mark in marks)
    ]
    assert len(profiles) == 4
    policy = ROOT / "benchmarks/streaming_policy.toml"
    command = [os.environ["RIDGELINE_BIN"], "check", *profiles, "--policy", policy]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
