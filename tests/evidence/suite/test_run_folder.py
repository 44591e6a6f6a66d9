"""What a run stores, and that it survives failures and is never overwritten."""

import json
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

SWEEP = "params = { ns = [100000, 200000, 300000] }"
RELEASED = Path(__file__).parents[2] / "compatibility/0.1.0/runs/made-up"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def git(lab, *arguments):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    command = ["git", "-C", lab.folder, *who, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def with_gpu(lab, **settings):
    lab.environment["LD_LIBRARY_PATH"] = os.environ["FAKE_NVML_FOLDER"]
    lab.environment |= {f"FAKE_NVML_{key}": value for key, value in settings.items()}


def start_and_hang(lab, call):
    (lab.folder / f"hang-{call}").touch()
    process = lab.start(*lab.arguments())
    hanging = lab.folder / "hanging"
    while not (hanging.exists() and hanging.read_text()):
        assert process.poll() is None
        time.sleep(0.02)
    return process, int(hanging.read_text())


def test_samples_machine_and_commit_are_stored(lab):
    lab.write(lab.case("a=1000", more="repeats = 2"))
    with_gpu(lab, NAME="Made-up GPU", DRIVER="999.1", SM_MHZ="1500", REASONS="0x4")
    git(lab, "init")
    git(lab, "add", ".")
    git(lab, "commit", "-m", "A")
    report = lab.run(status=0)
    assert report["run"]["commit"] == git(lab, "rev-parse", "HEAD")
    assert (report["run"]["gpu"]["name"], report["run"]["gpu"]["driver"]) == (
        "Made-up GPU",
        "999.1",
    )
    row = json.loads((lab.stored() / "rows/0001/row.json").read_text())
    assert [len(process) for process in row["results"][0]["samples_ns"]] == [20, 20]
    assert row["conditions"]["median_sm_hz"] == 1.5e9
    assert "The clock was held down by: power (every row)." in report["not_covered"]

    lab.write(lab.case("a=2000"))
    assert lab.run(status=0, run_id="two")["run"]["commit"].endswith("-dirty")


def test_a_finished_run_is_never_overwritten(lab):
    lab.write(lab.case("a=1000"))
    lab.run(status=0)
    before = contents(lab.stored())
    assert "never overwritten" in lab.refusal()
    assert contents(lab.stored()) == before and len(lab.calls()) == 1


def test_other_files_are_left_alone(lab):
    lab.write(lab.case("a=1000"))
    (lab.stored() / "rows/0001").mkdir(parents=True)
    assert "other files" in lab.refusal()
    assert (lab.stored() / "rows/0001").exists()
    assert "holds no run" in lab.call("run", lab.stored(), status=2)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes(lab, how):
    lab.write(lab.case("a={ns}", more=SWEEP))
    process, child = start_and_hang(lab, 2)
    assert "another ridgeline" in lab.refusal()
    process.send_signal(how)
    process.communicate(timeout=60)
    if how == signal.SIGKILL:
        assert "a command that one started" in lab.refusal()
        ended = os.pidfd_open(child)
        os.kill(child, signal.SIGKILL)
        assert select.select([ended], [], [], 60)[0]
    assert process.returncode == (3 if how == signal.SIGINT else -how)
    assert "Not run yet" in lab.call("run", lab.stored(), status=3)

    assert "no profiling" in lab.refusal("--with-profiling")
    assert lab.run(status=0)["run"]["finished"]
    assert lab.calls() == ["a=100000", "a=200000", "a=200000", "a=300000"]


def test_a_failed_row_spares_the_others_and_is_tried_again(lab):
    lab.write(lab.case("a={ns}", more=SWEEP))
    (lab.folder / "crash-2").touch()
    report = lab.run(status=3)
    failures = [row["failure"] for row in report["rows"]]
    assert failures[0::2] == [None, None] and "status 1" in failures[1]
    assert "it broke" in (lab.stored() / failures[1].split()[-1]).read_text()

    text = lab.suite.read_text()
    lab.suite.write_text(text.replace("300000", "400000"))
    assert "another text of the suite" in lab.refusal()
    lab.suite.write_text(text)
    environment = dict(lab.environment)
    with_gpu(lab, NAME="Another GPU")
    assert "another GPU" in lab.refusal()
    lab.environment = environment
    lab.run(status=0)
    assert lab.calls()[3:] == ["a=200000"]


@pytest.mark.parametrize(
    ("case", "failure"),
    [
        ('command = ["./absent"]', "absent"),
        ('command = ["true"]', "RIDGELINE_RESULTS"),
        ('command = ["sleep", "60"]\ntimeout = "0.2s"', "time"),
        ("""command = ["sh", "-c", "echo '{' > $RIDGELINE_RESULTS"]""", "not valid JSON"),
    ],
)
def test_why_a_row_failed(lab, case, failure):
    lab.write(f'[[case]]\nname = "a"\ntiming = "json"\n{case}')
    assert failure in lab.run(status=3)["rows"][0]["failure"]


def test_runs_are_compared_row_by_row(lab):
    for run_id, suffix in (("one", "000"), ("two", "900")):
        lab.write(lab.case("a={n}" + suffix, "b=50000", more="params = { n = [2, 900] }"))
        lab.run(status=0, run_id=run_id)
    sides = lab.stored(), lab.stored("two")
    changes = json.loads(lab.call("compare", *sides, "--format=json", status=1))["changes"]
    regressed = [(c["case"], c["name"]) for c in changes if c["status"] == "regressed"]
    assert (regressed, len(changes)) == ([("mine n=2", "a")], 4)

    with_gpu(lab, NAME="Made-up GPU")
    lab.run(status=0, run_id="three")
    with_gpu(lab, NAME="Another GPU")
    lab.run(status=0, run_id="four")
    assert "Another" in lab.call("compare", lab.stored("three"), lab.stored("four"), status=3)
    assert "run's folder" in lab.call("compare", sides[0] / "report.json", sides[1], status=2)


@pytest.mark.parametrize("name", ["run.json", "rows/0002/row.json"])
def test_damage_is_named(lab, name):
    shutil.copytree(RELEASED, lab.stored())
    path = lab.stored() / name
    text = path.read_text()
    for damaged, cause in [
        (text[:50], "not valid JSON"),
        (text.replace('"schema": 1', '"schema": 2'), "schema 2"),
    ]:
        path.write_text(damaged)
        refusal = lab.call("run", lab.stored(), status=2)
        assert str(path) in refusal and cause in refusal


def test_a_wrong_result_is_not_lost_to_a_later_crash(lab):
    lab.write(lab.case("a=wrong", more="repeats = 2"))
    (lab.folder / "crash-2").touch()
    assert lab.run(status=1)["rows"][0]["results"][0]["wrong"] == "so it says"


def test_a_benchmark_that_stops_running_passes_neither_gate(lab):
    for run_id, time_of_a, status in [("old", 1000, 0), ("new", "skipped", 3)]:
        lab.write(lab.case("b=1000", name="other"), lab.case(f"a={time_of_a}", "peer=2000"))
        lab.run(status=status, run_id=run_id)
    assert "so it says" in lab.call("compare", lab.stored("old"), lab.stored("new"), status=3)


def test_operations_on_the_cpu_are_announced_before_the_first_row(lab):
    lab.write('[[case]]\nop = "add"\nrepeats = 1\nparams = { n = 64 }')
    lab.environment["CUDA_VISIBLE_DEVICES"] = ""
    with lab.start(*lab.arguments()) as process:
        _, err = process.communicate(timeout=300)
    assert err.startswith("ridgeline: no usable GPU: operations run on the CPU")
    assert process.returncode == 0
