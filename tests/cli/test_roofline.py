"""`ridgeline roofline`, as a user runs it."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ONE_FILTER = "--channels 1 --filters 1"
DUAL = "--gpu b200 --dtype fp4 --op nvfp4-dual --m 512 --n 4096 --k 7168"
SPMM = "--dtype fp16 --op spmm --m 8192 --n 8192 --k 8192 --block 16 --density 0.25"
MANUAL = Path(__file__).parents[2] / "docs" / "roofline.md"


def run(arguments):
    command = [os.environ["RIDGELINE_BIN"], "roofline", *shlex.split(arguments)]
    environment = os.environ | {"COLUMNS": "100"}
    return subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)


def report(arguments):
    result = run(arguments + " --format json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def test_the_dual_gemm_on_a_b200():
    dual = report(DUAL)
    assert (dual["schema"], dual["bound"]) == (1, "compute")
    assert (dual["flops"], dual["bytes"]) == (60_129_542_144, 39_288_832)
    assert isinstance(dual["bytes"], int)
    assert dual["intensity"] == pytest.approx(1530, abs=1)
    assert dual["ridge"] == pytest.approx(9000 / 7.7)
    assert dual["floor_ns"] == pytest.approx(6681, abs=1)
    assert dual["l2"] is None and dual["achieved"] is None


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_every_format_gives_the_figures(form, tmp_path):
    result = run(f"{DUAL} --format {form} -o {tmp_path / 'out'}")
    assert (result.returncode, result.stdout) == (0, "")
    for figure in ["60.1 GFLOP", "39,288,832 bytes", "1,530 FLOP per byte", "compute-bound"]:
        assert figure in (tmp_path / "out").read_text()


def test_the_dual_gemm_on_hopper_computes_in_16_bits_on_the_same_bytes():
    dual = report(DUAL.replace("b200", "h100").replace("--dtype fp4", "--dtype bf16"))
    assert (dual["bytes"], dual["peak_flops_per_second"]) == (39_288_832, 989.4e12)


def test_a_time_gives_the_share_of_the_limit():
    paper = report("--gpu h100 --dtype fp32 --flops 1GFLOP --bytes 3.35GB --time 2ms")
    assert (paper["bound"], paper["uses_tensor_cores"]) == ("dram", False)
    assert paper["achieved"]["share_of_roof"] == pytest.approx(0.5)
    assert paper["achieved"]["headroom"] == pytest.approx(2)
    assert paper["achieved"]["impossible"] is False


@pytest.mark.parametrize(
    ("arguments", "roof"),
    [
        (DUAL + " --time 4us", "dense peak"),  # Within the peak that is quoted with sparsity.
        ("--gpu t4 --dtype fp32 --op add --n 1000000 --time 10us", "DRAM bandwidth"),
    ],
)
def test_a_figure_above_the_peak_is_impossible(arguments, roof):
    achieved = report(arguments)["achieved"]
    assert (achieved["impossible"], achieved["headroom"]) == (True, None)
    assert re.search(f"impossible: .* {roof}", run(arguments).stdout)


def test_the_l2_roof_is_recorded_given_or_not_known():
    recorded = report(f"--gpu h100 {SPMM}")["l2"]
    assert (recorded["source"], recorded["binds"]) == ("recorded", True)
    assert recorded["flops_per_second"] == pytest.approx(128e12)
    assert "recorded" in run(f"--gpu h100 {SPMM}").stdout

    unknown = report(f"--gpu h200 {SPMM}")["l2"]
    assert [unknown[key] for key in ["source", "floor_ns", "binds"]] == [None] * 3
    assert "not known" in run(f"--gpu h200 {SPMM}").stdout

    given = report(f"--gpu h100 {SPMM} --l2-bandwidth 4.25TB/s")["l2"]
    assert (given["source"], given["flops_per_second"]) == ("given", pytest.approx(64e12))


@pytest.mark.parametrize(
    ("arguments", "flops", "size", "tensor_cores"),
    [
        ("gemm --m 4 --n 8 --k 16", 1024, 448, True),
        ("gemm --m 4 --n 8 --k 16 --out-dtype fp32 --no-tensor-cores", 1024, 512, False),
        ("conv2d --height 4 --width 6 --channels 2 --filters 3 --padding 1", 2592, 348, True),
        # Each side has 2 outputs, which read 4 of its 7 pixels.
        (f"conv2d --height 7 --width 7 {ONE_FILTER} --stride 2 --dilation 2", 72, 58, True),
        ("nvfp4-single --m 4 --n 8 --k 16", 1024, 36 + 72 + 64, True),
        ("nvfp4-dual --m 4 --n 8 --k 16 --x-dtype bf16", 2048, 128 + 144 + 64, True),
        ("rmsnorm --m 175000 --n 12288", 8_601_600_000, 8_601_624_576, False),
        ("sum --n 100", 99, 202, False),
        ("add --m 2 --n 100", 200, 1200, False),
    ],
)
def test_operations(arguments, flops, size, tensor_cores):
    paper = report(f"--gpu A100 --dtype FP16 --op {arguments}")
    assert (paper["flops"], paper["bytes"], paper["uses_tensor_cores"]) == (
        flops,
        size,
        tensor_cores,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--gpu h1000 --dtype fp16 --flops 1 --bytes 1", "h100-pcie"),
        ("--dtype fp16 --flops 1 --bytes 1", "--gpu or --ceilings"),
        ("--gpu h100 --dtype fp4 --flops 1 --bytes 1", "no fp4 peak"),
        ("--gpu h100 --dtype fp16 --flops 1", "--bytes"),
        ("--gpu h100 --dtype fp16 --flops 1 --bytes 0", "--bytes must be above 0"),
        ("--gpu h100 --dtype fp16 --flops 60GFLOPS --bytes 1", "rate"),
        ("--gpu h100 --dtype fp16 --flops 1 --bytes 1 --m 4", "--m needs --op"),
        ("--gpu h100 --dtype fp16 --op gemm --n 4 --k 4", "--m is missing"),
        ("--gpu t4 --dtype fp16 --op sum --n 0", "--n must be at least 1"),
        ("--gpu t4 --dtype fp16 --op sum --n=-4", "--n must be at least 1"),
        ("--gpu t4 --dtype fp16 --op conv2d --height 2 --width 9 --channels 1 --filters 1", "fit"),
        (
            f"--gpu t4 --dtype fp16 --op conv2d --height 4 --width 4 {ONE_FILTER} --dilation 2",
            "fit",
        ),
        ("--gpu t4 --dtype fp16 --op gemm --m 4 --n 4 --k 4 --x-dtype bf16", "takes no --x-dtype"),
        (f"{DUAL} --time 12.5", "--time: .* needs a unit"),
        (f"{DUAL} --density 0.5", "takes no --density"),
        (f"{DUAL} --flops 1", "excludes"),
        ("--gpu h100 " + SPMM.replace("0.25", "25"), "at most 1"),
        ("--gpu h100 " + SPMM.replace("0.25", "nan"), "at most 1"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    result = run(arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(cause, result.stderr), result.stderr


def ceilings_file(folder, gpu="NVIDIA H100 80GB HBM3", **changes):
    """Made-up figures, with the keys that are read."""
    ceilings = {
        "dram_read": {"status": "ok", "bytes_per_second": 3e12},
        "dram_copy": {"status": "ok", "bytes_per_second": 2e12},
        "l2_read": {"status": "ok", "bytes_per_second": 4.25e12},
        "tensor_fp16": {"status": "ok", "flops_per_second": 600e12},
        "tensor_bf16": {"status": "impossible", "flops_per_second": 999e12},
    }
    path = folder / "ceilings.json"
    path.write_text(json.dumps({"schema": 1, "gpu": {"name": gpu}, "ceilings": ceilings | changes}))
    return path


def test_measured_ceilings_stand_beside_the_datasheets(tmp_path):
    work = "--dtype fp16 --flops 750GFLOP --bytes 3GB --time 1.2ms"
    paper = report(f"--gpu h100 {work}")
    assert (paper["bound"], paper["measured"]) == ("dram", None)
    arguments = f"--ceilings {ceilings_file(tmp_path)} {work}"
    both = report(arguments)
    assert both == report(f"--gpu h100 {arguments}")
    assert both | {"measured": None} == paper
    assert both["measured"] == {
        "flops_per_second": 600e12,
        "bytes_per_second": 3e12,
        "ridge": 200,
        "floor_ns": pytest.approx(1.25e6),
        "bound": "compute",
        "share_of_roof": pytest.approx(1.25 / 1.2),
    }
    text = run(arguments).stdout
    assert "1.25 ms, compute-bound" in text and "104% of" in text and "impossible" not in text


@pytest.mark.parametrize("dtype", ["bf16", "fp8", "fp16 --no-tensor-cores"])
def test_a_roof_that_was_not_measured_is_the_datasheets(dtype, tmp_path):
    arguments = f"--ceilings {ceilings_file(tmp_path)} --dtype {dtype} --flops 1T --bytes 1"
    paper = report(arguments)
    assert paper["measured"]["flops_per_second"] is None
    assert paper["measured"]["floor_ns"] == pytest.approx(paper["floor_ns"])
    assert "not measured" in run(arguments).stdout


def test_the_measured_l2_roof_gives_way_to_the_option(tmp_path):
    arguments = f"--ceilings {ceilings_file(tmp_path)} {SPMM}"
    assert report(arguments)["l2"]["bytes_per_second"] == 4.25e12
    assert report(f"{arguments} --l2-bandwidth 1TB/s")["l2"]["bytes_per_second"] == 1e12


def test_ceilings_serve_a_gpu_that_the_table_lacks(tmp_path):
    arguments = f"--ceilings {ceilings_file(tmp_path, gpu='<b>New</b>')} --dtype fp16"
    work = "--flops 600GFLOP --bytes 1 --time 0.5ms"
    paper = report(f"{arguments} {work}")
    assert (paper["gpu"], paper["achieved"]) == ("<b>New</b>", None)
    assert paper["floor_ns"] == pytest.approx(1e6)
    assert paper["measured"]["share_of_roof"] == pytest.approx(2)
    page = run(f"{arguments} {work} --format html").stdout
    assert "not in the table" in page and "<b>New" not in page
    assert "only its tensor cores" in run(f"{arguments} --op sum --n 4").stderr
    ceilings_file(tmp_path, gpu="New", tensor_fp16={"status": "lower-bound"})
    assert "not both known" in run(f"{arguments} {work}").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("DRAM read  3.00 TB/s", "not valid JSON: .*line 1, column 1"),
        ('{"schema": 1, "gpu": "h100-sxm", "ceilings": {}}', "ridgeline device --format json"),
        ('{"gpu": ' + "[" * 200_000 + "]" * 200_000 + ', "a": 1}', "ridgeline device"),
        ('{"schema": 2}', "schema 2"),
        (" " * 2**21, "at most 1 MiB"),
    ],
    ids=["empty", "text", "roofline", "deep", "later", "large"],
)
def test_other_files_are_not_taken_for_ceilings(text, cause, tmp_path):
    (tmp_path / "other").write_text(text)
    result = run(f"--ceilings {tmp_path / 'other'} {SPMM}")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(f"other: .*{cause}", result.stderr), result.stderr


@pytest.mark.parametrize("rate", [0, -3e12, 1e300, None, "3 TB/s"])
def test_a_ceiling_must_be_a_rate(rate, tmp_path):
    path = ceilings_file(tmp_path, dram_copy={"status": "ok", "bytes_per_second": rate})
    result = run(f"--ceilings {path} {SPMM}")
    assert result.returncode == 2 and "bytes_per_second of dram_copy" in result.stderr


def test_ceilings_are_not_applied_to_another_gpu_nor_overwritten(tmp_path):
    path = ceilings_file(tmp_path)
    for option, cause in [("--gpu h200", "another GPU"), (f"-o {path}", "would replace")]:
        result = run(f"--ceilings {path} {SPMM} {option}")
        assert result.returncode == 2 and cause in result.stderr


def test_the_manuals_examples_are_what_the_command_prints():
    examples = re.findall(r"^\$ ridgeline roofline (.*)\n([^`]*)", MANUAL.read_text(), re.MULTILINE)
    assert examples
    for arguments, output in examples:
        assert run(arguments).stdout == output


def test_the_manuals_table_is_the_programs():
    rows = [line.split("|")[1:-1] for line in MANUAL.read_text().splitlines()]
    heading = next(row for row in rows if row and row[0].strip() == "`--gpu`")
    gpus = [row for row in rows if len(row) == len(heading) and row[1].strip().isdigit()]
    listed = re.sub(r"\(or\s+\w+\)|,", "", run("--help").stdout.split("GPUs:")[1]).split()
    assert [row[0].split("`")[1] for row in gpus] == listed
    for name, row in zip(listed, gpus, strict=True):
        for dtype, cell in zip(heading[2:], row[2:], strict=True):
            arguments = f"--gpu {name} --dtype {dtype} --flops 1 --bytes 1"
            if not cell.strip():
                assert run(arguments).returncode == 2
                continue
            paper = report(arguments)
            assert paper["peak_flops_per_second"] == pytest.approx(float(cell.split()[0]) * 1e12)
            assert paper["peak_bytes_per_second"] == float(row[1]) * 1e9
