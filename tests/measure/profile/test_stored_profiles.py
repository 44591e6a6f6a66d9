"""A profile's folder and its traces, as they are stored and as they get damaged."""

import json
import shutil

import pytest
from profile_harness import STORED, analyze

TRACE = "process-1.trace"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "moved")


def test_a_profile_of_schema_1_still_opens_whole():
    result = analyze(STORED)
    assert (result.launches, result.warnings) == ({"gemm": 10, "scale": 9}, "")
    gemm, scale = result.kernels.values()
    assert (gemm["duration_ns"], gemm["tensor_cores"]["verdict"]) == (100_001, "used")
    assert (scale["duration_ns"], scale["bound"]["verdict"]) == (20_001, "dram")
    assert [transfer["bytes"] for transfer in result.report["transfers"]] == [4096]


def test_a_trace_alone_has_every_launch():
    assert analyze(STORED / TRACE).launches == {"gemm": 11, "scale": 10}


def test_no_cut_of_a_trace_looks_whole(folder):
    text = (STORED / TRACE).read_text()
    for length in range(1, len(text) - 2, 97):
        (folder / TRACE).write_text(text[:length])
        result = analyze(folder)
        assert result.status == 2 or result.incomplete


def test_a_lost_capture_leaves_the_times(folder):
    (folder / "counters.ncu-rep").unlink()
    result = analyze(folder)
    assert (result.launches, result.counted) == ({"gemm": 10, "scale": 9}, set())
    assert "the counters are missing" in result.warnings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 2}, "needs a later ridgeline"),
        ({"traces": ["../other.trace"]}, "no file of the folder"),
        ({"traces": ["lost.trace"]}, "lost.trace"),
        ({"finished": "yes"}, "true or false"),
    ],
)
def test_a_bad_manifest_is_refused(folder, change, message):
    path = folder / "profile.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    result = analyze(folder)
    assert result.status == 2
    assert message in result.stderr
