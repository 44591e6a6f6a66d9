"""The suites, policies and JSON of the docs are files that the program takes."""

import json
import re
from collections import Counter

import pytest
from blocks import ROOT, blocks

SUITES = {str(block): block.text for block in blocks("toml") if "[[case]]" in block.text}
POLICIES = [block for block in blocks("toml") if str(block) not in SUITES]
SUITES["examples/suite.toml"] = (ROOT / "examples/suite.toml").read_text()

# The blocks that no test of this folder takes, by page and language.
ELSEWHERE = {
    ("building.md", "cmake"): 1,  # tests/packaging builds projects of both kinds.
    ("ci.md", "yaml"): 1,  # tests/measure/profile/test_ci_recipe.py runs it.
    ("files.md", "text"): 2,  # A synopsis and a message.
    ("architecture.md", ""): 2,  # Diagrams.
}


def test_no_block_is_passed_over():
    def is_tested(block):
        if block.language == "python":  # By tests/python/test_docs.py.
            return block.page.match("docs/python*.md") or block.page == ROOT / "README.md"
        return block.language in ("cpp", "sh", "console", "toml", "json")

    others = [(block.page.name, block.language) for block in blocks() if not is_tested(block)]
    assert Counter(others) == ELSEWHERE


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_lacks_only_hardware(name, scratch):
    # Each row of an operation then ends as soon as `bench` has accepted its options.
    suite = re.sub(r"(op = .*\nparams = \{)", r'\1 backend = "cuda",', SUITES[name])
    (scratch.folder / "suite.toml").write_text(suite)
    done = scratch.ridgeline("run", "suite.toml", "--run-id=one", "--format=json", status=3)
    for row in json.loads(done.stdout)["rows"]:
        if row["command"][:2] == ["ridgeline", "bench"]:
            log = scratch.folder / f"runs/one/rows/{row['row']:04}/output.log"
            assert "no usable GPU" in log.read_text()
        else:
            assert row["failure"] is None


@pytest.mark.parametrize("block", POLICIES, ids=str)
def test_the_recorded_kernel_meets_a_policy(block, scratch):
    (scratch.folder / "policy.toml").write_text(block.text.replace('"gemm"', '"spmm"'))
    scratch.supply("capture.ncu-rep")
    done = scratch.ridgeline("check", "capture.ncu-rep", "--policy=policy.toml", "--format=json")
    assert json.loads(done.stdout)["counts"]["pass"] > 0


def run_script(scratch, script, *keys, status):
    case = ["[[case]]", 'name = "mine"', f"command = {json.dumps(['sh', '-c', script])}", *keys]
    (scratch.folder / "suite.toml").write_text("\n".join(["schema = 1", *case]))
    return json.loads(scratch.ridgeline("run", "suite.toml", "--format=json", status=status).stdout)


@pytest.mark.parametrize("block", blocks("json"), ids=str)
def test_json_is_what_a_command_writes_or_is_given(block, scratch):
    shown = json.loads(block.text)
    path = scratch.folder / "file.json"
    if "rows" in shown:
        keys = 'timing = "batch"', "params = { rows = 1024 }"
        run_script(scratch, 'cp "$RIDGELINE_ROWS" file.json', *keys, status=3)
        given = json.loads(path.read_text())
        assert given["rows"][0].pop("results").endswith(".json")
        del shown["rows"][0]["results"]
        assert given == shown
    else:
        path.write_text(block.text)
        ran = run_script(scratch, 'cp file.json "$RIDGELINE_RESULTS"', 'timing = "json"', status=0)
        names = [result["name"] for result in ran["rows"][0]["results"]]
        assert names == [result["name"] for result in shown["results"]]
