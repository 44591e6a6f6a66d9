"""The manual shows each function's real signature."""

import inspect
import re
from pathlib import Path

import pytest

import ridgeline

DOCS = Path(__file__).parents[2] / "docs"
# Those with a default; the others may be calls.
SHOWN = [
    (page.name, *found)
    for page in sorted(DOCS.glob("python*.md"))
    for found in re.findall(r"`([\w.]+)(\([^`]*=[^`]*\))`", page.read_text())
]


@pytest.mark.parametrize(("page", "name", "shown"), SHOWN)
def test_a_signature_is_as_the_manual_shows_it(page, name, shown):
    nn = ridgeline.nn
    owners = [ridgeline, nn, ridgeline.nvfp4, ridgeline.BlockSparse]
    owners += [nn.BlockSparseLinear, nn.NVFP4Linear]
    if "nvfp4" in page:
        owners.insert(0, ridgeline.nvfp4)
    last = name.split(".")[-1]
    real = inspect.signature(next(getattr(owner, last) for owner in owners if hasattr(owner, last)))
    bare = [each.replace(annotation=each.empty) for each in real.parameters.values()]
    assert str(inspect.Signature(bare)).replace("'", '"').replace("e-0", "e-") == shown
