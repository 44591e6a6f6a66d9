"""scripts/gpu_tests.py on a pretend build, whose programs and tests are the stand-ins made here."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/gpu_tests.py"

# A case's name says how it behaves. Runs that see the GPU are logged.
GTEST = """
import json, os, sys, time  # As if it loaded libcuda.so.
options = dict(word.split("=", 1) for word in sys.argv[1:])
hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == ""
names = NAMES if hidden else options["--gtest_filter"].split(":")
if hidden and "A.Crashes" in names:
    sys.exit("crashed")
start = time.time()
if not hidden:
    time.sleep(60 if "A.Hangs" in names else 0.3)
    entry = {"names": names, "start": start, "end": time.time(), "tool": os.getenv("TOOL"),
             "cases": os.getenv("RIDGELINE_SOAK_CASES")}
    print(json.dumps(entry), file=open("log", "a"))
reasons = {"A.Blind": "needs a GPU: none", "A.Pair": "needs two GPUs"}
cases = ""
for name in names:
    reason = "needs a GPU" if hidden and name != "A.Host" else reasons.get(name)
    skip = f'<skipped message="a.cpp:1&#x0A;{reason}"/>' if reason else ""
    if hidden or name != "A.Vanishes":
        cases += '<testcase classname="{}" name="{}">{}</testcase>'.format(*name.split("."), skip)
open(options["--gtest_output"][4:], "w").write(f"<testsuites>{cases}</testsuites>")
sys.exit("a wrong element" if "A.Wrong" in names and not hidden else 0)
"""

PYTEST = """
import pytest
@pytest.fixture
def gpu(): True or pytest.SKIP("needs a GPU")
def test_by_fixture(gpu): pass
def test_gpu_by_name(): pass
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_by_parameter(device): assert device == "cuda"
def test_on_the_host(): assert False
def test_without_a_gpu(): assert False
""".replace("SKIP", "skip")  # Or the script would take this folder for one with GPU tests.


class Build:
    def __init__(self, root):
        self.root = root
        for folder in ["scripts", "build/bin", "tests"]:
            (root / folder).mkdir(parents=True)
        shutil.copy(SCRIPT, root / "scripts")
        (root / "pytest.ini").touch()
        self.add("ridgeline", "#!/bin/sh\n")

    def add(self, name, text):
        file = self.root / "build/bin" / name
        file.write_text(text)
        file.chmod(0o755)

    def add_tests(self, program, *names):
        self.add(program, f"#!{sys.executable} -S\nNAMES = {names}{GTEST}")

    def add_sanitizer(self, ending=""):
        script = 'export TOOL=$2; while [ "${1#/}" = "$1" ]; do shift; done; "$@"'
        self.add("compute-sanitizer", f"#!/bin/sh\n{script}\n{ending}\n")

    def run(self, *arguments):
        return subprocess.run(
            [sys.executable, self.root / "scripts" / SCRIPT.name, "--jobs=3", *arguments],
            env={"PATH": f"{self.root}/build/bin:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def log(self):
        return [json.loads(line) for line in (self.root / "log").read_text().splitlines()]


@pytest.fixture
def build(tmp_path):
    return Build(tmp_path)


def test_a_machine_that_cannot_launch_fails(build):
    build.add("ridgeline", "#!/bin/sh\necho no driver; exit 3\n")
    build.add_tests("dense_test", "A.Right")
    result = build.run()
    assert (result.returncode, result.stdout) == (1, "gpu_tests: cannot run on a GPU: no driver\n")


def test_each_test_runs_once_and_unknown_programs_run_alone(build):
    build.add_tests("dense_test", "A.Host", "A.Pair", "A.B", "A.C", "A.D", "Huge.A", "Huge.B")
    build.add_tests("new_test", "B.A", "B.B")
    result = build.run()
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("1 skipped: needs two GPUs\n7 tests ran\n")
    *shards, alone = build.log()
    expected = [["A.B"], ["A.C"], ["A.Pair", "A.D"], ["Huge.A", "Huge.B"]]
    assert sorted(shard["names"] for shard in shards) == expected
    assert alone["names"] == ["B.A", "B.B"]
    assert alone["start"] > max(shard["end"] for shard in shards)


def test_pytest_cases_are_found_by_each_sign(build):
    (build.root / "tests/test_a.py").write_text(PYTEST)
    (build.root / "tests/test_b.py").write_text('"""Needs a GPU."""\ndef test_b(): pass')
    result = build.run()
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("\n4 tests ran\n")


def test_a_file_that_cannot_be_imported_fails(build):
    build.add_tests("dense_test", "A.Right")
    (build.root / "tests/test_a.py").write_text("import no_such_module" + PYTEST)
    result = build.run()
    assert result.returncode == 1 and "test_a.py: its tests cannot be listed" in result.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("A.Wrong", "a wrong element"),
        ("A.Blind", "A.Blind found no"),
        ("A.Vanishes", "0 of 1 tests were reported"),
        ("A.Crashes", "cannot be listed"),
        ("A.Hangs", "exit status 124"),
    ],
)
def test_a_test_that_does_not_pass_fails_the_run(build, name, words):
    build.add_tests("dense_test", "A.Right", name)
    result = build.run("--timeout", "3" if name == "A.Hangs" else "60")
    assert result.returncode == 1 and words in result.stdout


@pytest.mark.parametrize(
    ("choice", "words"), [("--only=Nothing", "no test ran"), ("sparse", "no suite's name")]
)
def test_choosing_nothing_fails(build, choice, words):
    build.add_tests("dense_test", "A.Right")
    result = build.run(choice)
    assert result.returncode == 1 and words in result.stdout


def test_each_tool_gets_the_light_tests_that_are_chosen(build):
    build.add_sanitizer()
    build.add_tests("dense_test", "A.Right", "A.Wrong", "A.SeveralWaves", "Huge.A", "B.A")
    result = build.run("--sanitize=memcheck,synccheck", "--skip=Wrong", "--only=^[AH]")
    assert result.returncode == 0, result.stdout
    runs = sorted((run["tool"], run["names"], run["cases"]) for run in build.log())
    assert runs == [("memcheck", ["A.Right"], "60"), ("synccheck", ["A.Right"], "60")]


def test_racecheck_alone_is_spared_the_slowest_tests(build):
    build.add_sanitizer()
    build.add_tests("dense_test", "A.ThreadsShare")
    build.add_tests("soak_test", "B.Right")
    assert build.run("--sanitize=memcheck,racecheck").returncode == 0
    assert sorted((run["tool"], *run["names"]) for run in build.log()) == [
        ("memcheck", "A.ThreadsShare"),
        ("memcheck", "B.Right"),
        ("racecheck", "B.Right"),
    ]


def test_a_finding_of_the_sanitizer_fails_the_run(build):
    build.add_sanitizer("echo a hazard; exit 1")
    build.add_tests("dense_test", "A.Right")
    result = build.run("--sanitize=racecheck")
    assert result.returncode == 1 and "a hazard\nFAILED racecheck dense_test" in result.stdout
