"""What the kernels' machine code holds. No GPU is needed."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

LIBRARY = os.environ.get("RIDGELINE_CUDA_LIBRARY")
PORTABLE = ["portable", "narrow", "gather", "fp4_decode", "fp4_quantize", "fp4_pack", "fp4_global"]
STREAMING = [
    "rmsnorm_forward",
    "rmsnorm_backward",
    "sum_split",
    "sum_by",
    "sum_across",
    "finish_dweight",
    "add_plain",
    "add_tiles",
]

pytestmark = pytest.mark.skipif(not LIBRARY, reason="no CUDA build to disassemble")


def run(program, *arguments):
    environment = os.environ | {"PATH": f"{os.environ['CUDA_TOOLS']}:{os.environ['PATH']}"}
    result = subprocess.run(
        [program, *arguments, LIBRARY], capture_output=True, text=True, env=environment, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def kernels():
    """One entry for each kernel and architecture."""
    return json.loads(run(os.environ["RIDGELINE_BIN"], "analyze", "--format", "json"))["kernels"]


def family(kernels, word):
    members = [kernel for kernel in kernels if word in kernel["short_name"].split("<")[0]]
    assert members, f"no kernel's name contains '{word}'"
    return members


def test_the_policy_holds():
    policy = Path(__file__).with_name("policy.toml")
    assert "PASS" in run(os.environ["RIDGELINE_BIN"], "check", "--policy", policy)


@pytest.mark.parametrize("operation", ["spmm", "sddmm", "gemm", "conv2d", "nvfp4"])
@pytest.mark.parametrize("kind", ["sm90", "portable"])
def test_each_product_has_kernels_that_the_policy_names(kernels, operation, kind):
    members = family(kernels, f"{operation}_{kind}")
    assert {kernel["tensor_cores"]["verdict"] for kernel in members} == {"present"}


@pytest.mark.parametrize("word", ["sm90", "band"])
def test_hopper_kernels_are_compiled_for_hopper_alone(kernels, word):
    assert {kernel["arch"] for kernel in family(kernels, word)} == {"sm_90a"}


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
@pytest.mark.parametrize("word", PORTABLE + STREAMING)
def test_portable_kernels_are_compiled_for(kernels, arch, word):
    portable = family(kernels, word)
    compiled = {kernel["symbol"] for kernel in portable if kernel["arch"] == arch}
    assert compiled == {kernel["symbol"] for kernel in portable}


def test_portable_kernels_ship_ptx_for_later_gpus(kernels):
    # PTX for a target with a suffix, such as sm_90a, does not run on later generations.
    shipped = {
        symbol
        for image in run("cuobjdump", "--dump-ptx").split("\narch = ")
        if re.match(r"sm_\d+\n", image)
        for symbol in re.findall(r"\.entry (\w+)", image)
    }
    for word in PORTABLE + STREAMING:
        assert {kernel["symbol"] for kernel in family(kernels, word)} <= shipped


@pytest.fixture(scope="module")
def hopper_opcodes(kernels):
    """Those of the memory-bound kernels, in the order of the code."""
    names = {
        kernel["symbol"]: kernel["short_name"]
        for word in STREAMING
        for kernel in family(kernels, word)
    }
    listing = run(
        "cuobjdump", "--dump-sass", "--gpu-architecture", "sm_90", "--function", ",".join(names)
    )
    return {
        names[code.split()[0]]: re.findall(r"\*/\s+(?:@!?U?P\d )?([A-Z][\w.]*)", code)
        for code in listing.split("Function : ")[1:]
    }


@pytest.mark.parametrize(
    ("name", "loads"),
    [
        (r"rmsnorm_forward<\w+, 4, true, false>", 4),
        (r"rmsnorm_forward<\w+, 2, true, true>", 4),
        (r"rmsnorm_backward<\w+, 2, true>", 4),
        (r"rmsnorm_backward<\w+, 4, true>", 8),
        (r"sum_split<\w+, true>", 4),
        (r"add_plain<\w+>", 2),
        (r"add_tiles<\w+, true>", 2),
    ],
)
def test_a_thread_requests_all_its_packs_before_it_stores_or_waits(hopper_opcodes, name, loads):
    matching = [codes for kernel, codes in hopper_opcodes.items() if re.fullmatch(name, kernel)]
    assert len(matching) == 3
    for codes in matching:
        stops = r"STG.E.128|SHFL|BAR|UCGABAR_WAIT"
        waits = (i for i, code in enumerate(codes) if re.match(stops, code))
        assert codes[: next(waits)].count("LDG.E.128") == loads


def test_plain_kernels_request_the_weight_and_the_row_before_they_use_either(hopper_opcodes):
    plain = {
        name: codes
        for name, codes in hopper_opcodes.items()
        if re.search("ward_plain|_brief", name)
    }
    assert plain
    for name, codes in plain.items():
        first_use = next(i for i, code in enumerate(codes) if code.startswith(("FFMA", "FADD")))
        late = sum(code.startswith("LDG") for code in codes[first_use:])
        # The residual's gradient is not needed until the row's sums are known.
        assert late <= (4 if re.fullmatch(r"rmsnorm_backward_plain<\w+, 4, true>", name) else 0), (
            name
        )
