"""Results that benchmarks wrote themselves."""

import gzip
import json
import os
import subprocess

import pytest
from changes import causes, statuses
from made_up_files import SCALE


def samples(ns):
    return [ns + 7 * (i % 3) + 1 for i in range(20)]


def results(*entries):
    return {"schema": 1, "results": list(entries)}


def timed(name, ns, **more):
    return {"name": name, "samples_ns": samples(ns), **more}


def nvbench(seconds, noise="0.004", device=0, gpu="Made-up GPU", major=1):
    figures = {"time/gpu/mean": seconds, "time/gpu/stdev/relative": noise, "sample_size": "500"}
    summaries = [
        {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "type": "float64", "value": value}]}
        for tag, value in figures.items()
    ]
    states = [
        {"name": f"Device={device} N=2^20", "device": device, "summaries": summaries},
        {"name": f"Device={device} N=0", "device": device, "summaries": None, "is_skipped": True},
    ]
    return {
        "meta": {"version": {"json": {"major": major}}},
        "devices": [{"id": device, "name": gpu}, {"id": 7, "name": "An idle GPU"}],
        "benchmarks": [{"name": "copy", "states": states}],
    }


def test_nvbench(files):
    before = files.json(nvbench("1e-4"))
    change = files.change(before, files.json(nvbench("1.05e-4", device=1)), status=1)
    assert (change["name"], change["ratio"]) == ("copy N=2^20", pytest.approx(1.05))
    for noise in ("0.5", "inf"):
        noisy = files.json(nvbench("1.05e-4", noise))
        assert files.change(before, noisy, status=0)["status"] == "inconclusive"
    files.compare(before, files.json(nvbench("1e-4", gpu="Another")), status=3)
    assert "version 2" in files.refusal(before, files.json(nvbench("1e-4", major=2)))
    assert "not a number" in files.refusal(before, files.json(nvbench("1,5e-4")))


@pytest.fixture(scope="module")
def bench():
    command = [os.environ["RIDGELINE_BIN"], "bench", "spmm", "--backend=cpu", "--format=json"]
    sizes = ["--m=64", "--n=16", "--k=64", "--block=16"]
    return subprocess.run(command + sizes, capture_output=True, text=True, check=True).stdout


def test_our_own_bench(files, bench):
    def side(ns, **changed):
        report = json.loads(bench)
        report["contenders"][0]["burst"]["samples_ns"] = samples(ns)
        report["contenders"][0] |= changed
        return files.json(report)

    change = files.change(side(1e5), side(1.1e5), status=1)
    assert change["case"] == "spmm m=64 n=16 k=64 block=16 density=0.25 fp16"
    assert change["current"]["flops_per_second"] < change["baseline"]["flops_per_second"]
    wrong = side(1e5, status="wrong", reason="element 3 is off", burst=None)
    assert causes(files.change(side(1e5), wrong, status=1)) == ["wrong-result"]
    other_size = files.json(json.loads(bench) | {"m": 128})
    assert "nothing in common" in files.compare(side(1e5), other_size, status=3)["obstacles"][0]


def test_a_peer_that_slowed_fails_nothing(files):
    sides = (results(timed("mine", 1e5), timed("cublas", ns, peer=True)) for ns in (1e5, 2e5))
    report = files.compare(*map(files.json, sides), status=0)
    assert statuses(report) == {"cublas": "inconclusive", "mine": "same"}
    assert not report["totals"]


def test_gzipped_and_with_its_keys_in_another_order(files):
    text = json.dumps(results(timed("mine", 1e5)), indent=1, sort_keys=True)
    saved = files.write("")
    saved.write_bytes(gzip.compress(text.encode()))
    assert files.change(files.write(text), saved, status=0)["ratio"] == 1


def test_either_side_may_be_a_pipe(files):
    for path in (files.json(results(timed("mine", 1e5))), files.program((SCALE, 1e5, 8, 9))):
        assert files.command("/dev/stdin", path, input=path.read_text()).returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema": 2, "results": []}', "schema 2"),
        ('{"results": []}', '"schema": 1'),
        ('{"schema": 1, "results": []}', "no result"),
        ('{"schema": 1, "results": [3]}', "list of objects"),
        ('{"schema": 1, "results": [{"name": "a"}]}', "samples_ns"),
        ('{"schema": 1, "results": [{"name": "a", "samples_ns": [1, 0]}]}', "above 0"),
        ('{"schema": 1, "results": [{"name": "a", "samples_ns": ["1"]}]}', "nanoseconds"),
        (json.dumps(results(timed("a", 1), timed("a", 2))), "two results"),
        ('{"schema": 1, "results": [{"name": "a", "sam', "not valid JSON"),
        ('{"schema": ' * 100_000, "not valid JSON"),
        ('{"schema": 1, "results": ' + "[" * 100_000 + "]" * 100_000 + "}", "list of objects"),
        ('{"schema": 1, "flops": 3}', "is not from"),
        ('{"schema": 1, "sources": [], "kernels": [{"grid": [1]}]}', 'kernel 1: "grid"'),
    ],
    ids=range(13),
)
def test_bad_json_is_refused_by_file_and_cause(files, text, message):
    bad = files.write(text)
    refusal = files.refusal(files.json(results(timed("a", 1e5))), bad)
    assert f"{bad}: " in refusal and message in refusal


def test_the_report_never_replaces_an_input(files):
    path = files.json(results(timed("a", 1e5)))
    assert "would replace" in files.refusal(path, path, "-o", path)
