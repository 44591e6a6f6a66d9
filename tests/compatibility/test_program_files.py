"""The program opens the files of 0.1.0 whole, and finds the same values in them."""

import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fake_gpu import Machine

STORED = Path(__file__).with_name("0.1.0")
CAPTURE = Path(__file__).parents[2] / "examples/data/spmm_h100.ncu-repz"


def ridgeline(*arguments, status=0, cwd=STORED, env=None):
    command = [os.environ["RIDGELINE_BIN"], *arguments]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def report(*arguments, **options):
    return json.loads(ridgeline(*arguments, "--format=json", **options))


def stored(name):
    return json.loads((STORED / name).read_text())


def assert_holds(now, then, place=""):
    """Keys may have been added since."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{place}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}/{index}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


@pytest.mark.parametrize(("run", "status"), [("runs/made-up", 0), ("runs/every-key", 1)])
def test_a_run_is_decided_as_it_was(run, status):
    then = stored(f"{run}/report.json")
    assert_holds(report("run", run, status=status), then)
    changes = report("compare", run, run)["changes"]
    times = [r["median_ns"] for row in then["rows"] for r in row["results"] if r["name"] != "total"]
    assert sorted(change["baseline"]["median_ns"] for change in changes) == sorted(times)


def test_the_suite_runs_as_it_did(tmp_path):
    for file in (STORED / "suite.toml", STORED.with_name("program.py")):
        shutil.copy(file, tmp_path)
    arguments = "run", "suite.toml", "--run-id=every-key", "--with-profiling"
    now = report(*arguments, status=1, cwd=tmp_path, env=Machine(tmp_path).environment)
    then = stored("runs/every-key/report.json")
    assert_holds(now["claims"], then["claims"])
    # The last row's times are measured, and a driver would add clocks to all.
    then["rows"][-1]["results"] = [{"name": "ridgeline", "wrong": None}, {"name": "copy"}]
    keys = "case", "params", "command", "failure", "attempts", "missing", "results"
    assert_holds(now["rows"], [{key: row[key] for key in keys} for row in then["rows"]])


@pytest.mark.parametrize("name", ["bench-spmm.json", "bench-gemm.json"])
def test_a_benchmark_keeps_its_times_and_pairs_with_a_new_one(name, tmp_path):
    then = stored(name)
    (contender,) = [each for each in then["contenders"] if each["status"] == "ok"]
    samples = contender["burst"]["samples_ns"]
    options = ["--block=16"] if then["op"] == "spmm" else ["--bias"]
    options += [f"--{size}={then[size]}" for size in "mnk"]
    now = report("bench", then["op"], "--backend=cpu", *options)
    now["contenders"] = then["contenders"]  # This machine's speed is not the subject.
    (tmp_path / name).write_text(json.dumps(now))

    (change,) = report("compare", name, tmp_path / name)["changes"]
    expected = {
        "samples": len(samples),
        "median_ns": statistics.median(samples),
        "flops_per_second": contender["burst"]["flops_per_second"],
    }
    assert_holds(change, {"ratio": 1, "baseline": expected})


def test_an_analysis_still_stands_for_its_capture():
    (change,) = report("compare", "analysis.json", CAPTURE)["changes"]
    assert (change["status"], change["causes"]) == ("same", [])
    assert_holds(change["baseline"], change["current"])
    assert_holds(change["baseline"], {"median_ns": 315_904, "registers": 168, "bound": "tensor"})


def test_each_key_of_the_policy_is_checked():
    checked = report("check", CAPTURE, "--policy=policy.toml", status=1)
    (kernel,) = checked["kernels"]
    statuses = {check["check"]: check["status"] for check in kernel["checks"]}
    assert (statuses["min_occupancy"], statuses["max_dram_excess"]) == ("waived", "fail")
    assert_holds(checked, {"counts": {"pass": 10, "fail": 1, "waived": 1}, "gaps": []})


def test_the_written_policy_still_passes():
    checked = report("check", CAPTURE, "--policy=written-policy.toml")
    assert_holds(checked, {"counts": {"pass": 13}, "gaps": [], "unchecked": []})


def test_a_product_is_an_operand(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(16))
    ridgeline("spmm", "a.npy", STORED / "product.npy", "-o", "c.npy", "--backend=cpu", cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "c.npy"), 2 * np.arange(48).reshape(16, 3))


def test_measured_ceilings_are_still_roofs():
    job = "--dtype=fp16", "--flops=1T", "--bytes=1GB"
    roofs = report("roofline", "--ceilings=ceilings.json", *job)["measured"]
    then = stored("ceilings.json")["ceilings"]
    assert roofs["bytes_per_second"] == then["dram_read"]["bytes_per_second"]
    assert roofs["flops_per_second"] == then["tensor_fp16"]["flops_per_second"]
