"""`ridgeline profile`, on programs that pretend to launch kernels and with a fake ncu."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from profile_harness import analyze, finish, ridgeline, start, wait_for

STEPS = """
gpu.copy("host-to-device", 4000, 1000)
gpu.launch("_Z4fillPf", 500)
for step in range(5):
    with gpu.range("warm" if step < 3 else "step[1]/a"):
        gpu.launch("_Z4gemmPf", 9000 - 1000 * step, counters=fake_gpu.TENSOR_CORES)
        gpu.launch("_Z5scalePf", 1000)
        gpu.launch("_Z5scalePf", 1000)
gpu.copy("device-to-host", 2000, 1000)
print("the program's output")
"""


@pytest.fixture
def begin(machine, tmp_path):
    def run(command, *options, **more):
        command = machine.program(command) if isinstance(command, str) else command
        arguments = ["profile", "--format", "json", *options, "--", *command]
        return start(*arguments, env=machine.environment, cwd=tmp_path, **more)

    return run


@pytest.fixture
def profile(begin):
    return lambda *arguments, **more: finish(begin(*arguments, **more))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "ridgeline-profile"


def manifest(folder):
    return json.loads((folder / "profile.json").read_text())


def replayed(folder):
    lines = (folder / "ncu.log").read_text().splitlines()
    return [line.split('"')[1][4:].rpartition(":")[0] for line in lines if "Profiling" in line]


def test_times_come_from_the_trace_and_verdicts_from_ncu(profile, folder):
    result = profile(STEPS)
    assert result.status == 0, result.stderr
    assert result.launches == {"gemm": 5, "scale": 10, "fill": 1}
    gemm = result.kernels["gemm"]
    assert (gemm["duration_ns"], gemm["total_ns"], gemm["arch"]) == (7000, 35000, "sm_90")
    assert gemm["tensor_cores"]["verdict"] == "used"
    assert result.kernels["scale"]["bound"]["verdict"] == "dram"
    assert [transfer["bytes"] for transfer in result.report["transfers"]] == [4000, 2000]
    assert not result.warnings
    assert "runs twice" in result.stderr
    assert "launch 2: gemm" in result.stderr
    assert result.stderr.count("the program's output") == 2
    assert sorted(replayed(folder)) == ["_Z4fillPf"] + ["_Z4gemmPf"] * 3 + ["_Z5scalePf"] * 3
    assert "--clock-control none" in " ".join(manifest(folder)["ncu_command"])

    assert (
        ridgeline("analyze", folder.name, "--format", "json", cwd=folder.parent).report
        == result.report
    )
    assert ridgeline("check", folder, "--require", "no-spills").status == 0
    assert ridgeline("check", folder, "--require", "tensor-cores").status == 1


def test_only_the_hotspots_are_counted(profile, folder):
    result = profile(STEPS, "--top", 1)
    assert (result.status, result.counted, len(result.kernels)) == (0, {"gemm"}, 3)
    assert set(replayed(folder)) == {"_Z4gemmPf"}


def test_names_are_matched_whole_and_nccl_is_not_replayed(profile):
    names = {"ncclDevKernel_AllReduce": 900, "add": 800, "a:b|c(": 700, "add_more": 1, "re_add": 1}
    result = profile(f"for name, ns in {names}.items(): gpu.launch(name, ns)", "--top", 2)
    assert result.counted == {"add", "a:b|c"}


def test_very_many_shapes_and_very_long_names_stay_bounded(profile, folder):
    result = profile(
        "for n in range(120): gpu.launch('k' * 50_000 + 'abc'[n % 3], 9, grid=1 + n)", "--top", 3
    )
    assert (result.status, len(replayed(folder))) == (0, 9)


def test_each_shape_of_a_kernel_is_counted(profile):
    result = profile("for grid in [1] * 5 + [2] * 2: gpu.launch('k', 9, grid=grid)", "--skip", 1)
    assert [kernel["bound"]["verdict"] for kernel in result.report["kernels"]] == ["dram"] * 2


def test_among_very_many_shapes_the_warm_up_is_still_skipped(profile):
    body = "for n in [*range(9), *range(9, 40), *range(9, 40)]: gpu.launch('k', 9, grid=1 + n)"
    kernels = profile(body, "--skip", 1, "--top", 1).report["kernels"]
    assert {k["grid"][0] for k in kernels if k["bound"]["verdict"] == "dram"} == {10, 11, 12}


def test_trace_only_runs_once(profile):
    result = profile(STEPS, "--trace-only")
    assert (result.status, result.counted) == (0, set())
    assert result.stderr.count("the program's output") == 1


def test_skip_leaves_out_the_first_launches_of_each_kernel(profile, folder):
    result = profile(STEPS, "--skip", 3)
    assert result.launches == analyze(folder).launches == {"gemm": 2, "scale": 7}
    assert result.kernels["gemm"]["total_ns"] == 11000
    assert [transfer["direction"] for transfer in result.report["transfers"]] == ["device-to-host"]
    assert replayed(folder).count("_Z4gemmPf") == 2


def test_skip_may_not_hide_work_that_is_no_warm_up(profile, tmp_path):
    body = """
    for step in range(50):
        gpu.launch("gemm", 1e5)
        if step < {}:
            gpu.launch("attend", 5e5, grid=100 + step)
    """
    result = profile(body.format(50), "--skip", 5)
    assert (result.status, result.incomplete) == (3, True)
    assert "no warm-up" in result.warnings and "attend" in result.warnings
    assert profile(body.format(50), "--skip", 5, "--kernel", "gemm").status == 0
    assert profile(body.format(20), "--skip", 5).status == 0  # As autotuning does.


@pytest.mark.parametrize("options", [["--skip", 1], ["--kernel", "gemm"], ["--nvtx", "step[1]/a"]])
def test_profiles_that_were_narrowed_differently_are_not_compared(profile, tmp_path, options):
    profile(STEPS, "--trace-only", "-o", "all")
    profile(STEPS, "--trace-only", "-o", "some", *options)
    result = ridgeline("compare", tmp_path / "all", tmp_path / "some", "--format", "json")
    assert result.status == 3 and options[0] in result.report["obstacles"][0]


def test_kernel_narrows_both_runs(profile, folder):
    assert (
        profile(STEPS, "--kernel", "^sc.le$").launches == analyze(folder).launches == {"scale": 10}
    )
    assert set(replayed(folder)) == {"_Z5scalePf"}


def test_a_range_narrows_both_runs(profile):
    result = profile(STEPS, "--nvtx", "step[1]/a")
    assert (result.status, result.launches) == (0, {"gemm": 2, "scale": 4})
    assert (result.counted, result.report["transfers"]) == ({"gemm", "scale"}, [])


def test_child_processes_make_one_timeline(profile, machine):
    child = machine.program("gpu.launch('shared', 100); gpu.launch('own', 100)")
    result = profile(f"import subprocess\ngpu.launch('shared', 100)\nsubprocess.run({child})")
    assert (result.status, result.launches, result.warnings) == (0, {"shared": 2, "own": 1}, "")


def test_arguments_and_input_reach_both_runs_as_they_are(profile, machine, tmp_path):
    arguments = ["a b", "[1,2]", "", "$(id)", "--top", "--", "-o", "analyze", "--help", "++"]
    body = "gpu.launch('k', 9); print([sys.stdin.read(), *sys.argv[1:]])"
    (tmp_path / "input").write_text("data")
    with (tmp_path / "input").open() as file:
        result = profile(machine.program(body) + arguments, "-o", "50% a/%p", stdin=file)
    assert (result.status, result.stderr.count(str(["data", *arguments]))) == (0, 2)


def test_with_a_report_file_the_program_keeps_its_output(profile, tmp_path):
    result = profile(STEPS, "-o", "out", "--report", "out/report.json")
    assert result.stdout == "the program's output\n"
    assert len(json.loads((tmp_path / "out/report.json").read_text())["kernels"]) == 3


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("absent", "ncu was not found"),
        ("no-permission", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("damaged", "truncated"),
    ],
)
def test_without_counters_the_trace_is_reported(profile, machine, folder, mode, cause):
    machine.environment["FAKE_NCU"] = mode
    if mode == "absent":
        machine.remove_ncu()
    result = profile(STEPS)
    assert (result.status, len(result.kernels), result.counted) == (3, 3, set())
    assert not result.incomplete
    assert cause in result.stderr
    assert cause in analyze(folder).warnings


def test_an_older_ncu_is_not_asked_for_spills(profile, machine, folder):
    machine.environment["FAKE_NCU"] = "old"
    assert profile(STEPS).kernels["gemm"]["spills"]["verdict"] == "none"
    assert "spilling" not in str(manifest(folder)["ncu_command"])


def test_a_second_run_that_differs_is_told(profile):
    result = profile("gpu.launch('both', 9)\nif not gpu.under_ncu: gpu.launch('once', 9)")
    assert (result.status, result.counted) == (3, {"both"})
    assert "missing for once: the second run did not make the same launches" in result.warnings


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("os.kill(os.getpid(), 9)", "ended by signal 9"), ("sys.exit(7)", "exited with status 7")],
)
def test_a_failed_command_is_reported_and_not_run_again(profile, folder, ending, cause):
    result = profile(f"gpu.launch('k', 9); {ending}")
    assert (result.status, result.launches, result.incomplete) == (3, {"k": 1}, True)
    assert cause in result.warnings
    assert not (folder / "ncu.log").exists()


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("second_run", [False, True])
@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_there_is_and_leaves_nothing(
    begin, tmp_path, second_run, request_to_stop
):
    process = begin(
        f"""
        import subprocess
        gpu.launch("k", 9)
        if gpu.under_ncu == {second_run}:
            helper = subprocess.Popen(["sleep", "600"], start_new_session=True)
            open("new", "w").write(f"{{os.getpid()}} {{helper.pid}}")
            os.rename("new", "pids")
            time.sleep(600)
        """,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for((tmp_path / "pids").exists)
    process.send_signal(request_to_stop)
    result = finish(process)
    assert (result.status, result.launches, result.incomplete) == (3, {"k": 1}, not second_run)
    assert "was interrupted" in result.warnings
    assert bool(result.counted) == (second_run and request_to_stop == signal.SIGINT)
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))


def test_a_process_that_outlives_the_command_and_will_not_end_is_killed(profile, tmp_path):
    result = profile(
        """
        import signal, subprocess
        gpu.launch("k", 9)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        open("pid", "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
        """,
        "--trace-only",
    )
    assert "left processes running" in result.stderr
    assert not is_running((tmp_path / "pid").read_text())


def test_nothing_is_overwritten(profile, machine, tmp_path, folder):
    folder.mkdir()
    (folder / "mine").write_text("mine")
    assert "not empty" in profile(STEPS, "-o", folder).stderr
    assert profile(STEPS, "-o", folder / "mine").status == 2
    assert profile(STEPS, "--trace-only").status == 0
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("mine", "mine")]
    assert manifest(tmp_path / "ridgeline-profile-2")["finished"]
    command = machine.program(STEPS)
    assert "would replace" in profile(command, "--report", command[-1]).stderr
    assert "would replace" in profile(command, "-o", "p", "--report", "p/profile.json").stderr
    assert analyze(tmp_path / "p").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kernel", "nothing"], "matches no kernel"),
        (["--nvtx", "nothing"], "inside the NVTX range"),
        (["--skip", 10], "skips them all"),
    ],
)
def test_narrowing_that_leaves_nothing_says_why(profile, options, message):
    result = profile(STEPS, *options)
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "command", "message"),
    [
        ([], ["no-such-program"], "No such file"),
        ([], [], "required"),
        (["--topp", 3], ["true"], "--topp is not an option"),
        (["--top", 0], ["true"], "--top must be"),
        (["--skip=-1"], ["true"], "--skip must be"),
        (["--kernel", "("], ["true"], "not a regular expression"),
        (["--nvtx", "domain@"], ["true"], "name of a range"),
        (["--ncu", "nowhere"], ["true"], "not a program"),
        (["-o", "report.html"], ["true"], "use --report report.html"),
        (["--report", "no/folder"], ["true"], "no/folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_made(profile, folder, options, command, message):
    result = profile(command, *options)
    assert (result.status, folder.exists()) == (2, False)
    assert message in result.stderr


def test_a_program_without_cuda_has_nothing_to_judge(profile):
    result = profile([sys.executable, "-S", "-c", ""])
    assert result.status == 3
    assert "no process of the command used CUDA" in result.stderr


@pytest.mark.skipif(os.environ.get("RIDGELINE_HAS_TRACER") != "0", reason="this build can trace")
def test_a_build_without_cuda_says_so(profile, machine, folder):
    del machine.environment["RIDGELINE_TRACER"]
    result = profile(STEPS)
    assert (result.status, folder.exists()) == (3, False)
    assert "built without" in result.stderr
