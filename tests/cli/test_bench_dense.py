"""`ridgeline bench gemm`, `nvfp4` and `conv2d`, as a user runs them."""

import json
import os
import re

import pytest
from bench_harness import bench_report, by_name, gpu_race, ridgeline

GEMM = "gemm --m 9 --n 13 --k 35"
NVFP4 = "nvfp4 --m 3 --n 20 --k 48"
CONV2D = "conv2d --batch 2 --height 7 --width 9 --channels 3 --filters 5"


def bench(command, *more):
    return ridgeline("bench", *command.split(), *more)


def report(command, *more):
    return bench_report(*command.split(), *more)


@pytest.fixture
def plugin():
    if "RIDGELINE_TEST_PLUGIN" not in os.environ:
        pytest.skip("RIDGELINE_TEST_PLUGIN does not name the library built from gemm_plugin.cpp")
    return os.environ["RIDGELINE_TEST_PLUGIN"]


@pytest.mark.parametrize(
    "problem",
    [
        "gemm m=256 n=256 k=256 a_by=rows b_by=columns fp16",
        "nvfp4 m=16 n=512 k=1024 nvfp4 to fp16",
        "conv2d batch=4 height=28 width=28 channels=32 filters=32 filter_size=3 stride=1",
    ],
)
def test_defaults_without_a_gpu_time_the_cpu_and_say_so(problem):
    run = bench(problem.split()[0])
    assert run.returncode == 0, run.stderr
    for words in [problem, "cpu kernel (no usable GPU: ", "agrees with fp64", "GB/s", "1.00x"]:
        assert words in " ".join(run.stdout.split())


@pytest.mark.parametrize(
    ("command", "paper"),
    [
        (f"{GEMM} --out-dtype fp32", f"{GEMM} --out-dtype fp32"),
        (NVFP4, NVFP4.replace("nvfp4", "nvfp4-dual")),
        (
            f"{NVFP4} --single --dtype bf16",
            NVFP4.replace("nvfp4", "nvfp4-single") + " --x-dtype bf16",
        ),
        (f"{CONV2D} --stride 2 --dilation 2", f"{CONV2D} --stride 2 --dilation 2"),
    ],
)
def test_json_counts_work_as_the_roofline_does(command, paper):
    got = report(command, "--backend", "cpu", "--seed", 5)
    expected = {"schema": 1, "op": command.split()[0], "backend": "cpu", "kernel": "cpu", "seed": 5}
    assert {key: got[key] for key in expected} == expected
    (ours,) = got["contenders"]
    floor = ridgeline(*f"roofline --gpu h100 --dtype fp16 --format json --op {paper}".split())
    work = json.loads(floor.stdout)
    assert (ours["status"], ours["flops"], ours["bytes"]) == ("ok", work["flops"], work["bytes"])
    burst = ours["burst"]
    assert burst["bytes_per_second"] == pytest.approx(ours["bytes"] / burst["median_ns"] * 1e9)
    assert (burst["time_ratio"], ours["sustained"]) == (1, None)


def test_each_option_makes_a_problem_of_its_own_and_passes_the_check():
    shared = ["", "--dtype bf16", "--out-dtype fp32", "--out-dtype bf16"]
    options = {
        GEMM: ["--a-by columns", "--b-by rows", "--bias", "--unpadded", "--bias --out-dtype fp32"],
        NVFP4: ["--single", "--dtype fp16", "--single --dtype bf16"],
        CONV2D: ["--bias", "--filter-size 1", "--stride 3", "--padding 4", "--dilation 3"],
        "gemm --m 1 --n 1 --k 1": ["--unpadded --a-by columns"],
        "nvfp4 --m 1 --n 1 --k 16": [],
        "conv2d --batch 1 --height 3 --channels 1": [],
    }
    commands = [f"{base} {option}" for base, own in options.items() for option in shared + own]
    assert len({report(command)["problem"] for command in commands}) == len(commands)


def test_the_output_has_the_type_of_a_16_bit_x():
    types = [report(NVFP4, "--dtype", name) for name in ("nvfp4", "bf16")]
    assert [(got["dtype"], got["out_dtype"]) for got in types] == [("nvfp4", "fp16"), ("bf16",) * 2]


def test_compare_pairs_only_the_same_problem(tmp_path):
    def statuses(first, second):
        for name, command in ("a", first), ("b", second):
            assert bench(command, "--format", "json", "-o", tmp_path / name).returncode == 0
        run = ridgeline("compare", tmp_path / "a", tmp_path / "b", "--format", "json")
        return {change["status"] for change in json.loads(run.stdout)["changes"]}

    assert statuses(CONV2D, f"{CONV2D} --dilation 2") == {"added", "removed"}
    (paired,) = statuses(CONV2D, f"{CONV2D} --sweep --seed 1")
    assert paired not in {"added", "removed"}


def test_a_suite_runs_them_with_flags_as_parameters(tmp_path):
    (tmp_path / "suite.toml").write_text("""schema = 1
[[case]]
op = "gemm"
params = { m = 9, n = 13, k = 35, a_by = "columns", bias = [true, false], sweep = true }
reruns = 0
[[case]]
op = "nvfp4"
params = { m = 3, n = 20, k = 48, single = true }
reruns = 0
[[case]]
op = "conv2d"
params = { batch = 1, height = 5, channels = 3, filter_size = 2 }
reruns = 0
[[claim]]
text = "It moves bytes"
case = "conv2d"
min_bytes_per_second = 1
""")
    run = ridgeline("run", tmp_path / "suite.toml", "--runs", tmp_path, "--format", "json")
    got = json.loads(run.stdout)
    assert [row["failure"] for row in got["rows"]] == [None] * 4
    assert got["claims"][0]["tests"][0]["measured"] > 1


def test_a_plugins_peers_are_checked_before_they_are_timed(plugin):
    peers = by_name(report(GEMM, "--bias", "--plugin", plugin))
    timed = [name for name, peer in peers.items() if peer["burst"]]
    assert timed == ["ridgeline", "plain", "wide"]
    assert peers["wide"]["bytes"] == 2 * peers["plain"]["bytes"]
    assert [peers[name]["status"] for name in ("off", "lazy")] == ["wrong"] * 2
    assert peers["off"]["reason"].startswith("1 of 117 elements are wrong; (2, 3) is ")
    assert re.match(r"13 of 117 elements are wrong; \(8, 0\) is -?nan", peers["lazy"]["reason"])
    assert [peers[name]["status"] for name in ("refusing", "elsewhere")] == ["skipped"] * 2
    assert peers["elsewhere"]["reason"] == "it runs on the GPU only"


@pytest.mark.parametrize(
    ("options", "strides"),
    [
        ("", "40,1 1,40 16,1"),
        ("--a-by columns --b-by rows", "1,16 16,1 16,1"),
        ("--unpadded", "35,1 1,35 13,1"),
    ],
)
def test_operands_have_the_layout_that_was_asked_for(plugin, options, strides):
    peers = by_name(report(f"{GEMM} {options}", "--plugin", plugin))
    assert peers["refusing"]["reason"] == f"strides {strides}"


@pytest.mark.parametrize("op", ["gemm", "nvfp4", "conv2d"])
@pytest.mark.parametrize("option", ["--backend cuda", "--portable"])
def test_asking_for_a_missing_gpu_exits_3(op, option):
    run = bench(f"{op} {option}")
    assert (run.returncode, run.stdout) == (3, "") and "GPU" in run.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("gemm --m 0", "m is 0"),
        ("gemm --k 268435457", "must be from 1 to 268435456"),
        ("gemm --m 100000000 --n 100000000", "GiB of memory"),
        ("gemm --a-by diagonals", "--a-by"),
        ("gemm --dtype nvfp4", "--dtype"),
        ("gemm --backend cpu --portable", "runs on the GPU"),
        ("gemm --plugin missing.so", "missing.so"),
        ("nvfp4 --k 40", "multiple of 16"),
        ("nvfp4 --n -1", "n is -1"),
        ("nvfp4 --n 100000000 --k 100000000", "GiB of memory"),
        ("conv2d --filter-size 0", "filter-size is 0"),
        ("conv2d --padding -1", "padding is -1"),
        ("conv2d --stride 0", "stride is 0"),
        ("conv2d --height 4 --dilation 2", "does not fit"),
        ("conv2d --padding 268435456", "GiB of memory"),
        ("conv2d --batch 268435456 --height 268435456 --channels 268435456", "GiB of memory"),
        ("spmm --sweep", "--sweep"),
    ],
)
def test_bad_arguments_exit_2_and_name_the_cause(command, message):
    run = bench(command)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr


@pytest.mark.parametrize(
    ("command", "peers"),
    [
        ("gemm --m 520 --n 300 --k 777 --bias --sweep", ["cublaslt"]),
        ("gemm --m 130 --n 67 --k 99 --a-by columns --b-by rows --unpadded", ["cublaslt"]),
        ("nvfp4 --m 1 --n 512 --k 1024", ["cublaslt-bf16", "cublaslt-fp8"]),
        ("nvfp4 --m 70 --n 256 --k 7168 --single --dtype bf16", ["cublaslt-bf16", "cublaslt-fp8"]),
        ("conv2d --batch 3 --channels 64 --stride 2 --padding 1 --dilation 2", ["cudnn"]),
        ("conv2d --batch 3 --channels 64 --padding 1 --bias --dtype bf16", ["cudnn"]),
    ],
)
def test_gpu_routes_and_peers_are_right(command, peers):
    _, contenders = gpu_race(*command.split())
    assert [name for name in contenders if not name.startswith("ridgeline")] == peers
    assert all(1e3 < each["burst"]["median_ns"] < 1e8 for each in contenders.values())
