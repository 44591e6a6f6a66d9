"""`ridgeline device`, as a user runs it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[3] / "docs" / "device.md"
RECORDED = Path(__file__).parents[2] / "compatibility/0.1.0/ceilings.json"
HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}


def ridgeline(*arguments, env=None):
    return subprocess.run(
        [os.environ["RIDGELINE_BIN"], *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | (env or {}),
    )


def test_without_a_gpu_it_says_why_and_keeps_the_old_report(tmp_path):
    old = tmp_path / "ceilings.json"
    old.write_text("old")
    result = ridgeline("device", "--format", "json", "-o", old, env=HIDDEN)
    assert (result.returncode, result.stdout) == (3, "")
    assert re.fullmatch(r"ridgeline: no usable GPU: .+\n", result.stderr)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_an_output_that_cannot_be_written_is_refused_first(tmp_path):
    result = ridgeline("device", "-o", tmp_path / "missing" / "out", env=HIDDEN)
    assert result.returncode == 2 and "missing" in result.stderr


def test_the_ceilings_of_a_real_gpu(tmp_path):
    path = tmp_path / "ceilings.json"
    result = ridgeline("device", "--format", "json", "-o", path)
    if result.returncode == 3 and "no usable GPU" in result.stderr:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    check_ceilings(path)


def test_recorded_ceilings_pass_the_same_checks():
    check_ceilings(RECORDED)


def check_ceilings(path):
    ceilings = json.loads(path.read_text())["ceilings"]
    table = MANUAL.read_text().split("## What is measured")[1].split("\n## ")[0]
    assert list(ceilings) == re.findall(r"^\| `(\w+_\w+)` \|", table, re.MULTILINE)
    rate = {key: got.get("bytes_per_second") for key, got in ceilings.items()}
    assert rate["l2_read"] > rate["dram_read"]
    for key in ["dram_read", "dram_copy", "tensor_fp16", "tensor_bf16"]:
        if ceilings[key]["status"] == "ok" and ceilings[key]["share_of_rated"] is not None:
            assert ceilings[key]["share_of_rated"] > 0.5, key

    work = ["--dtype", "fp16", "--flops", "0", "--bytes", "1GB", "--format", "json"]
    measured = json.loads(ridgeline("roofline", "--ceilings", path, *work).stdout)["measured"]
    assert measured["bytes_per_second"] >= rate["dram_read"]
