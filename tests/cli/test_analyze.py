"""`ridgeline analyze` as a command. Its verdicts are tested in tests/evidence/judge."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from spmm_harness import program, ridgeline

FIXTURES = Path(__file__).parents[1] / "evidence/fixtures"
CAPTURE = FIXTURES / "ncu/raw.csv"
TRACE = FIXTURES / "timeline/nsys_trace.csv"
SAMPLES = [
    *sorted(p for p in FIXTURES.glob("*/*") if p.name != "README.md"),
    Path(__file__).parents[1] / "compatibility/0.1.0/runs/made-up/rows/0001/profile",
]


def analyze(*args, **options):
    result = ridgeline("analyze", *args, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def refusal(*args):
    result = ridgeline("analyze", *args)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def test_json_has_the_keys_that_programs_rely_on():
    analysis = json.loads(analyze(CAPTURE, "--format", "json"))
    assert (analysis["schema"], analysis["transfers"]) == (1, [])
    (kernel,) = analysis["kernels"]
    expected = {
        "name": "scale(float *, int)",
        "grid": [4096, 2, 1],
        "block": [256, 1, 1],
        "arch": "sm_90",
        "registers": 18,
        "launches": 1,
        "duration_ns": 257820,
        "duration_statistic": "median",
        "total_ns": 257820,
        "findings": [],
    }
    assert {key: kernel[key] for key in expected} == expected
    verdicts = [kernel[key]["verdict"] for key in ["tensor_cores", "spills", "bound"]]
    assert verdicts == ["unknown", "unknown", "dram"]
    assert kernel["bound"]["evidence"][0]["value"] == 91.25


def test_a_timeline_gives_transfers_and_the_busy_share():
    analysis = json.loads(analyze(TRACE, "--format", "json"))
    copy = analysis["transfers"][0]
    assert (copy["direction"], copy["count"], copy["bytes"]) == ("host-to-device", 2, 8e6)
    assert copy["bytes_per_second"] == pytest.approx(8e6 / 810e-6)
    assert 0 < analysis["activity"]["busy_share"] < 1
    assert sum(kernel["share"] for kernel in analysis["kernels"]) == pytest.approx(1)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_text_fits_a_terminal(sample):
    """But for the commands, which must stay whole to be copied."""
    lines = analyze(sample).splitlines()
    assert lines
    assert [line for line in lines if len(line) > 100 and "ncu --clock" not in line] == []


def test_top_shortens_the_text_and_never_the_json():
    assert len(analyze(TRACE, "--top", 1)) < len(analyze(TRACE))
    assert analyze(TRACE, "--top", 1, "--format", "json") == analyze(TRACE, "--format", "json")


def test_kernel_keeps_the_share_of_the_whole():
    (kernel,) = json.loads(analyze(TRACE, "--kernel", "^gemm", "--format", "json"))["kernels"]
    assert kernel["share"] == pytest.approx(0.967, abs=0.001)


def test_a_pipe_and_a_file_named_twice_give_the_same_kernels():
    def kernels(*args, **options):
        found = json.loads(analyze(*args, "--format", "json", **options))["kernels"]
        return [(kernel["name"], kernel["launches"], kernel["total_ns"]) for kernel in found]

    assert kernels("/dev/stdin", input=TRACE.read_text()) == kernels(TRACE) == kernels(TRACE, TRACE)


@pytest.mark.parametrize(
    ("form", "name", "live"),
    [
        ("html", "k<img src=x>", "<img"),
        ("markdown", "k<img src=x>", "| k<img"),
        ("markdown", "a|b", "| a|b"),
        ("text", "a\x1b[2Jb", "\x1b"),
    ],
)
def test_a_name_stays_text(tmp_path, form, name, live):
    path = tmp_path / "trace.csv"
    path.write_text(TRACE.read_text().replace("scale(float *, int)", name))
    assert live not in analyze(path, "--format", form)


def test_output_goes_to_a_file_but_never_over_an_input(tmp_path):
    path = tmp_path / "report.md"
    assert analyze(CAPTURE, "--format", "markdown", "-o", path) == ""
    assert path.read_text() == analyze(CAPTURE, "--format", "markdown")
    path.write_text(CAPTURE.read_text())
    assert str(path) in refusal(path, "-o", path)
    assert path.read_text() == CAPTURE.read_text()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([TRACE, "--kernel", "absent"], "matches no kernel"),
        ([TRACE, "--kernel", "("], "parenthesis"),
        ([TRACE, "--flops", "1G"], "--kernel"),
        ([CAPTURE, "--bytes", "39M"], "--bytes"),
        ([CAPTURE, "--top", "-1"], "--top"),
        ([CAPTURE, FIXTURES / "absent"], "No such file"),
        ([FIXTURES], "directory"),
    ],
)
def test_bad_usage_names_its_cause(args, words):
    assert words in refusal(*args)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n", "permission"),
        ((FIXTURES / "ncu/report.ncu-rep").read_bytes()[:40], "truncated"),
    ],
    ids=["empty", "errors", "truncated"],
)
def test_one_unusable_file_stops_the_whole_run(tmp_path, content, words):
    path = tmp_path / "bad"
    path.write_bytes(content)
    message = refusal(CAPTURE, path)
    assert str(path) in message
    assert words in message


def test_other_peoples_captures_get_the_right_answers():
    corpus = os.environ.get("RIDGELINE_CORPUS") or pytest.skip("RIDGELINE_CORPUS is not set")
    command = [sys.executable, Path(corpus, "captures/check"), program()]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.json", "json"), ("a.md", "markdown"), ("a.HTML", "html"), ("a.txt", "text")],
)
def test_the_outputs_suffix_chooses_the_format_unless_the_flag_does(tmp_path, name, format):
    analyze(CAPTURE, "-o", tmp_path / name)
    assert (tmp_path / name).read_text() == analyze(CAPTURE, "--format", format)
    analyze(CAPTURE, "-o", tmp_path / name, "--format", "text")
    assert (tmp_path / name).read_text() == analyze(CAPTURE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyse", CAPTURE], "analyse is no command"),
        (["bench", "rms_norm", "--m=4"], "rms_norm is no operation"),
        (["roofline"], "--dtype is required"),
    ],
)
def test_a_mistake_in_the_command_line_is_named(arguments, message):
    result = ridgeline(*arguments)
    assert result.returncode == 2
    assert result.stderr.startswith(f"ridgeline: {message}")


def test_tensor_cores_are_suggested_above_the_ridge_where_they_are_unused():
    corpus = os.environ.get("RIDGELINE_CORPUS") or pytest.skip("RIDGELINE_CORPUS is not set")
    slow = Path(corpus, "captures/h100/slow.ncu-repz")
    assert "matrix product" in analyze(slow, "--kernel", "half_gemm_wmma")
    assert "matrix product" not in analyze(CAPTURE)
