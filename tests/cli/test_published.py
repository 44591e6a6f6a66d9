"""The manual's figures are those of the stored run."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from bench_harness import ridgeline
from spmm_harness import program

ROOT = Path(__file__).parents[2]
ARCHIVE = "benchmarks/h100.tar.xz"


def check(root):
    script = [sys.executable, ROOT / "benchmarks/publish", "--check", "--root", root]
    command = [*script, "--program", program()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_manual_and_the_suite_agree_with_the_run():
    done = check(ROOT)
    assert done.returncode == 0, done.stderr


def check_with_changes(root, changes):
    shutil.copytree(ROOT / "docs", root / "docs")
    (root / "benchmarks").mkdir()
    for file in ("README.md", "benchmarks/claims.toml", ARCHIVE):
        shutil.copy(ROOT / file, root / file)
    for name, (old, new) in changes.items():
        (root / name).write_text((ROOT / name).read_text().replace(old, new, 1))
    done = check(root)
    assert done.returncode == 1
    assert done.stderr.startswith(", ".join(changes))


def test_changed_figures_are_noticed(tmp_path):
    changes = {
        "README.md": (" TFLOP/s |", "0 TFLOP/s |"),
        "docs/performance.md": ("| refuted |", "| supported |"),
        "docs/images/spmm.svg": ('<rect x="', '<rect x="1'),
    }
    check_with_changes(tmp_path, changes)


def test_a_changed_claim_is_noticed(tmp_path):
    check_with_changes(tmp_path, {"benchmarks/claims.toml": ("speedup = 1.1", "speedup = 1.0")})


def test_the_memory_bound_kernels_meet_their_policy(tmp_path):
    with tarfile.open(ROOT / ARCHIVE) as tar:
        tar.extractall(tmp_path)
    marks = ("--n=65536", "--m=32768", "--n=268435456")  # The large inputs that the policy names.
    profiles = [
        profile
        for profile in tmp_path.glob("h100/rows/*/profile")
        if any(mark in (profile.parent / "row.json").read_text() for mark in marks)
    ]
    assert len(profiles) == 4
    policy = ROOT / "benchmarks/streaming_policy.toml"
    done = ridgeline("check", *profiles, "--policy", policy)
    assert done.returncode == 0, done.stdout
