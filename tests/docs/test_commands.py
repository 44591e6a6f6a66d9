"""The shell blocks of the docs, line by line."""

import re
import shlex
from string import Template

import pytest
from blocks import ROOT, blocks

VARIABLES = {"side": "base", "RUNNER_TEMP": "temporary", "RANDOM": "1"}
# They build, install, or need a GPU. Only the files and goals that they name are checked.
NOT_RUN = re.compile(r"make|cmake|pip|nvcc|ncu|python3|scripts/.*|build.*/bin/\w+_test")


def commands(text):
    for line in re.split(r"\n|&&", text.replace("\\\n", " ")):
        words = shlex.split(Template(line).substitute(VARIABLES), comments=True)
        while words and re.match(r"\w+=", words[0]):
            del words[0]
        if words:
            yield words


def run(scratch, arguments):
    for word in arguments:
        scratch.supply(word)
    if arguments[0] == "bench" and "--matrix" not in arguments:
        arguments = [*arguments, "--backend=cuda"]  # These sizes are for a GPU.
    if arguments[0] == "device" or "--backend=cuda" in arguments:
        # It is looked for only once the options have been accepted.
        assert "no usable GPU" in scratch.ridgeline(*arguments, status=3).stderr
        return None
    return scratch.ridgeline(*arguments).stdout


def check_names(words):
    for word in words:
        if word.startswith(("benchmarks/", "examples/", "scripts/", "tests/")):
            assert (ROOT / word).exists()
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_each_command_succeeds(block, scratch):
    for words in commands(block.text):
        check_names(words)
        ours = [i for i, word in enumerate(words) if word in ("ridgeline", "build/bin/ridgeline")]
        if ours:  # It may be the command of another program, such as ncu.
            run(scratch, words[ours[0] + 1 :])
        else:
            assert NOT_RUN.fullmatch(words[0]), f"nothing tests {words}"


@pytest.mark.parametrize("block", blocks("console"), ids=str)
def test_a_command_prints_what_is_shown(block, scratch):
    before, *exchanges = re.split(r"^\$ ridgeline ", block.text, flags=re.MULTILINE)
    assert exchanges and not before
    for exchange in exchanges:
        command, shown = exchange.split("\n", 1)
        assert run(scratch, shlex.split(command)) == shown
