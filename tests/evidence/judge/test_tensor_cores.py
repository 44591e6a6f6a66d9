import pytest
from made_up_files import ACTIVE, DURATION, ELAPSED, OPCODES, Launch, busy, cited, ran

PATH = "sm__ops_path_tensor_src_"
HOPPER_PATHS = ["bf16_dst_fp32", "fp16", "fp64", "fp8", "int1", "int8", "tf32_dst_fp32"]
IDLE = {f"{PATH}{path}.sum": 0 for path in HOPPER_PATHS}


@pytest.fixture
def tensor(files):
    return lambda counters, **launch: files.judge(counters, **launch)["tensor_cores"]


def test_operations_give_the_type_the_flops_and_the_share_of_the_datasheet(tensor):
    verdict = tensor(IDLE | {f"{PATH}fp16.sum": 494_700_000_000, DURATION: 1_000_000})
    assert (verdict["verdict"], verdict["dtypes"], verdict["flops"]) == ("used", ["fp16"], 494.7e9)
    assert verdict["share_of_datasheet"] == pytest.approx(0.5, rel=1e-3)
    assert cited(verdict) == {f"{PATH}fp16.sum": 494.7e9}


def test_a_total_and_its_parts_are_not_added(tensor):
    parts = {f"{PATH}fp16_dst_fp32.sum": 600, f"{PATH}fp16_dst_fp16.sum": 400}
    family = {"sm__ops_path_tensor_op_hgmma_src_fp16.sum": 1000}
    verdict = tensor({f"{PATH}fp16.sum": 1000} | parts | family)
    assert (verdict["flops"], verdict["families"]) == (1000, ["HGMMA"])


@pytest.mark.parametrize(("part", "share"), [("", 0.8), ("_sparsity_off", 0.4)])
def test_the_share_is_of_the_dense_peak(tensor, part, share):
    name = f"{PATH}bf16_dst_fp32{part}.sum"
    verdict = tensor({name: 1000, f"{name}.pct_of_peak_sustained_elapsed": 40})
    assert verdict["share_of_peak"] == pytest.approx(share)


def test_opcodes_count_the_types_whose_paths_were_not_collected(tensor):
    opcodes = {"HMMA.16816.F32": 10, "IMMA.16832.S8.S8": 30}
    verdict = tensor({f"{PATH}fp16.sum": 40960, OPCODES + "_with_modifier_all": opcodes})
    assert (verdict["dtypes"], verdict["flops"]) == (["int8", "fp16"], 40960 + 30 * 8192)


def test_unused_needs_a_zero_on_every_path(tensor):
    assert tensor(IDLE)["verdict"] == "unused"
    for missing in IDLE:
        verdict = tensor({name: 0 for name in IDLE if name != missing})
        assert verdict["verdict"] == "unknown"
        assert missing in verdict["settle"]


@pytest.mark.parametrize(
    ("opcode", "cc", "family", "dtypes", "flops"),
    [
        ("HMMA.16816.F32.BF16", "8.0", "HMMA", ["bf16"], 2 * 16 * 8 * 16),
        ("HMMA.1688.F32.TF32", "8.6", "HMMA", ["tf32"], 2 * 16 * 8 * 8),
        ("IMMA.16832.S8.S8", "8.9", "IMMA", ["int8"], 2 * 16 * 8 * 32),
        ("DMMA.884", "8.0", "DMMA", ["fp64"], 2 * 8 * 8 * 4),
        ("HGMMA.64x256x16.F32", "9.0", "HGMMA", ["fp16"], 2 * 64 * 256 * 16 / 4),
        ("HGMMA", "9.0", "HGMMA", [], None),
        ("UTCHMMA", "10.0", "UTCHMMA", [], None),
    ],
)
def test_opcodes_give_the_family_and_no_more_than_they_show(
    tensor, opcode, cc, family, dtypes, flops
):
    metric = OPCODES + ("_with_modifier_all" if "." in opcode else "")
    verdict = tensor({metric: {opcode: 10, "EXIT": 1}}, cc=cc)
    assert (verdict["verdict"], verdict["families"]) == ("used", [family])
    assert (verdict["dtypes"], verdict["flops"]) == (dtypes, flops and 10 * flops)


@pytest.mark.parametrize(
    ("cc", "expected"), [("7.5", "used"), ("8.0", "unknown"), ("8.9", "used"), ("9.0", "unknown")]
)
def test_a_busy_pipe_proves_nothing_where_it_also_runs_hfma2(tensor, cc, expected):
    assert tensor(busy(tensor=3, issue=40), cc=cc)["verdict"] == expected


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("op_hmma", "unknown"),
        ("type_hmma_hgmma_qgmma_imma_igmma_bmma_bgmma", "unknown"),
        ("op_imma", "used"),
        ("op_dmma", "used"),
    ],
)
def test_only_a_part_of_the_pipe_that_hfma2_cannot_reach_proves_use(tensor, part, expected):
    assert tensor({f"sm__pipe_tensor_{part}_cycles_active{ELAPSED}": 0.3})["verdict"] == expected


def test_opcodes_overrule_a_busy_pipe(tensor):
    assert tensor(busy(tensor=30) | ran(HFMA2=500, EXIT=1))["verdict"] == "unused"


def test_a_pipe_busier_than_issue_allows_is_matrix_work(tensor):
    assert tensor(busy(tensor=85, issue=10))["verdict"] == "used"


@pytest.mark.parametrize(
    ("cycles", "instructions", "expected"),
    [(4.3, 1.4, "used"), (4.3, 4.3, "unknown"), (6.8, 4.4, "unknown"), (0.3, 0.1, "unknown")],
)
def test_long_instructions_are_matrix_work_beyond_noise(tensor, cycles, instructions, expected):
    counters = {"sm__inst_executed_pipe_tensor_op_hmma" + ELAPSED: instructions}
    assert tensor(counters | busy(tensor=cycles))["verdict"] == expected


def test_one_idle_kind_of_instruction_does_not_cover_the_others(tensor):
    assert tensor({"sm__pipe_tensor_op_hmma_cycles_active" + ACTIVE: 0})["verdict"] == "unknown"
    assert tensor({"sm__pipe_tensor_cycles_active" + ELAPSED: 0})["verdict"] == "unused"


def test_counters_that_contradict_each_other_settle_nothing(tensor):
    assert tensor(IDLE | ran(HMMA=8, EXIT=1))["verdict"] == "unknown"


def test_a_name_is_no_evidence(tensor):
    assert tensor({}, name="sm90_xmma_gemm_f16f16_tensorop")["verdict"] == "unknown"


@pytest.mark.parametrize(("usual", "once"), [("FFMA", "HMMA"), ("HMMA", "FFMA")])
def test_a_verdict_must_hold_for_every_launch(files, usual, once):
    launch = Launch(ran(**{usual: 9}) | {DURATION: 1000})
    capture = files.capture(launch, launch, Launch(ran(**{once: 9}) | {DURATION: 9000}))
    assert files.kernel(capture)["tensor_cores"]["verdict"] == "unknown"


def test_namesakes_in_the_code_must_agree(files):
    assert files.kernel(files.sass("HMMA"))["tensor_cores"]["verdict"] == "present"
    both = files.kernel(files.sass("HMMA"), files.sass("FFMA"))
    assert both["tensor_cores"]["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("gpu", "verdict"),
    [("Tesla V100-SXM2", "unused"), ("tesla v100-sxm2", "unused"), ("Xavier", "unknown")],
)
def test_nvprofs_idle_level_covers_a_v100(files, gpu, verdict):
    path = files.write(
        "==1== Profiling result:\n==1== Metric result:\n"
        '"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"\n'
        f'"{gpu} (0)","k(int)",1,"tensor_precision_fu_utilization","Tensor"'
        + ',"Idle (0)"' * 3
        + "\n"
    )
    assert files.kernel(path)["tensor_cores"]["verdict"] == verdict


def test_pascal_has_none(tensor):
    verdict = tensor({}, cc="6.1")
    assert (verdict["verdict"], verdict["settle"]) == ("unused", None)


def test_a_share_of_active_cycles_is_not_held_against_one_of_the_launch(tensor):
    pipe = {"sm__pipe_tensor_cycles_active" + ACTIVE: 60}
    assert tensor(pipe | {"sm__issue_active" + ELAPSED: 5})["verdict"] == "unknown"
    assert tensor(pipe | {"sm__issue_active" + ACTIVE: 5})["verdict"] == "used"


def test_a_share_of_active_cycles_is_no_share_of_the_peak(tensor):
    verdict = tensor({f"{PATH}fp16.sum": 1000, f"{PATH}fp16{ACTIVE}": 45})
    assert (verdict["verdict"], verdict["share_of_peak"]) == ("used", None)
