"""Many rows in one process."""

import json
import sys

import pytest

# It notes the rows of each call. Files in its folder make a row crash, or be noisy in company.
BATCH = """
import json, os, sys
rows = json.load(open(os.environ["RIDGELINE_ROWS"]))["rows"]
with open("calls", "a") as calls:
    print(*(row["params"]["ns"] for row in rows), file=calls)
for row in rows:
    ns = row["params"]["ns"]
    if os.path.exists(f"crash-{ns}"):
        sys.exit("it broke")
    swing = 0.5 if len(rows) > 1 and os.path.exists(f"noisy-{ns}") else 0.001
    samples = [ns * (1 + swing * (i * 7 % 5 - 2) / 2) for i in range(20)]
    with open(row["results"], "w") as file:
        json.dump({"schema": 1, "results": [{"name": "a", "samples_ns": samples}]}, file)
"""


def case(times, name="mine", repeats=1, program=sys.executable):
    return f"""[[case]]
name = "{name}"
command = {json.dumps([program, "-S", "batch.py"])}
timing = "batch"
repeats = {repeats}
profile = false
params = {{ ns = {times} }}
"""


@pytest.fixture(autouse=True)
def script(lab):
    (lab.folder / "batch.py").write_text(BATCH)


def medians(report):
    return [row["results"][0]["median_ns"] if row["results"] else None for row in report["rows"]]


def test_each_repeat_of_a_case_is_one_process(lab):
    lab.write(case([100, 200, 300], repeats=2), case([400], "other"))
    report = lab.run(status=0)
    assert lab.calls() == ["100 200 300", "100 200 300", "400"]
    assert medians(report) == [100, 200, 300, 400]
    assert [row["results"][0]["samples"] for row in report["rows"]] == [40, 40, 40, 20]
    assert {path.name for path in lab.stored().glob("rows/*/*")} == {"row.json", "output.log"}


def test_a_crash_loses_one_row_and_the_run_resumes_with_it(lab):
    lab.write(case([100, 200, 300]))
    (lab.folder / "crash-200").touch()
    report = lab.run(status=3)
    assert medians(report) == [100, None, 300]
    assert "exited with status 1" in report["rows"][1]["failure"]
    (lab.folder / "crash-200").unlink()
    assert medians(lab.run(status=0)) == [100, 200, 300]
    assert lab.calls() == ["100 200 300", "200", "300", "200"]


def test_a_noisy_row_runs_again_alone(lab):
    lab.write(case([100, 200]))
    (lab.folder / "noisy-100").touch()
    rows = lab.run(status=0)["rows"]
    assert lab.calls() == ["100 200", "100"]
    assert [(row["attempts"], row["noisy"]) for row in rows] == [(2, False), (1, False)]


def test_each_row_says_that_the_command_cannot_start(lab):
    lab.write(case([100, 200], program="./absent"))
    assert all("absent" in row["failure"] for row in lab.run(status=3)["rows"])


def test_a_case_can_stay_out_of_the_profiling(lab):
    lab.write(case([100, 200]))
    report = lab.run("--with-profiling", status=0)
    assert lab.calls() == ["100 200"]
    assert [row["missing"] for row in report["rows"]] == [[], []]
    assert "No counters were read (every row)." in report["not_covered"]
