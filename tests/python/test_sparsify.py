"""Pruning whole models, and the example that trains one."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import assert_near, small_llama, spread
from torch import nn
from torch.nn.utils import prune

import ridgeline
from ridgeline import nvfp4

pytestmark = pytest.mark.filterwarnings("ignore:dense would be faster")


def test_keeps_the_largest_blocks_and_reports_the_error(device):
    model = nn.Sequential(nn.Linear(60, 40, device=device))
    w, bias = model[0].weight.detach().cpu().double(), model[0].bias.detach()
    norms = {(r, c): w[r : r + 16, c : c + 16].norm() for r in (0, 16, 32) for c in (0, 16, 32, 48)}
    pruned = w.clone()
    for r, c in sorted(norms, key=norms.get)[:9]:
        pruned[r : r + 16, c : c + 16] = 0

    report = ridgeline.sparsify(model, 0.25, 16)
    assert model[0].weight.to_dense().cpu().double().equal(pruned) and model[0].bias.equal(bias)
    assert report.layers["0"].density == 0.25
    assert report.layers["0"].error == pytest.approx(float((w - pruned).norm() / w.norm()))
    assert f"0        0.250  {report.layers['0'].error:.3f}" in str(report)


def test_masks_of_blocks_and_of_elements():
    model = nn.Sequential(*(nn.Linear(32, 32) for _ in range(3)))
    weights = [layer.weight.detach() for layer in model]
    blocks = torch.tensor([[True, False], [False, False]])
    elements = spread(~blocks, 16, (32, 32)) & (torch.rand(32, 32) < 0.5)
    report = ridgeline.sparsify(model, block=16, masks={"0": blocks, "1": elements})
    assert model[0].weight.to_dense().equal(weights[0] * spread(blocks, 16, (32, 32)))
    assert model[1].weight.to_dense().equal(weights[1] * elements)
    assert [layer.density for layer in report.layers.values()] == [0.25, 0.75]
    lost = (weights[1] * ~elements).norm() / weights[1].norm()
    assert report.layers["1"].error == pytest.approx(float(lost))
    assert report.skipped == {"2": "it has no mask"} and type(model[2]) is nn.Linear


@pytest.mark.parametrize("tied", [False, True])
def test_a_llama_gives_the_masked_models_logits(device, tied):
    model = small_llama(tie_word_embeddings=tied).to(device)
    masked = copy.deepcopy(model).double()
    report = ridgeline.sparsify(model, 0.5, 16, exclude=["layers.0.self_attn"])
    assert len(report.layers) == 10 and report.skipped["lm_head"] == "the output head"
    assert (model.lm_head.weight is model.model.embed_tokens.weight) == tied
    for name in report.layers:
        layer = model.get_submodule(name)
        assert not layer.training
        masked.get_submodule(name).weight.data = layer.weight.to_dense().double()
    tokens = torch.randint(96, (2, 7), device=device)
    assert_near(model(tokens).logits, masked(tokens).logits, torch.bfloat16, roundings=6)


def test_what_is_left_alone():
    shared = nn.Linear(32, 32)
    model = nn.ModuleDict(
        {
            "embed": nn.Embedding(32, 32),
            "unembed": nn.Linear(32, 32),
            "twice": nn.Sequential(shared, shared),
            "attention": nn.MultiheadAttention(32, 2),
            "router": nn.Linear(32, 4),
            "frozen": nn.Linear(32, 32).requires_grad_(False),
            "classifier": nn.Linear(32, 32),
        }
    )
    model.unembed.weight = model.embed.weight
    report = ridgeline.sparsify(model, 0.5, 16)
    assert list(report.layers) == ["frozen"]
    assert not any(parameter.requires_grad for parameter in model.frozen.parameters())
    assert list(report.skipped) == [
        "unembed",
        "twice.0",
        "attention.out_proj",
        "classifier",
        "router",
    ]


def test_a_weight_that_a_hook_computes_is_left_alone():
    model = nn.Sequential(prune.identity(nn.Linear(32, 32), "weight"), nn.Linear(32, 32))
    assert "a hook computes" in ridgeline.sparsify(model, 0.5, 16).skipped["0"]


@pytest.mark.parametrize("swap", [lambda model: ridgeline.sparsify(model, 0.5), nvfp4.convert])
def test_warns_if_little_is_swapped(swap):
    with pytest.warns(UserWarning, match="stay as they are.* not Conv1d"):
        swap(nn.Sequential(nn.Conv1d(64, 64, 3), nn.Linear(64, 32)))
    with pytest.warns(UserWarning, match="has no nn.Linear"):
        swap(nn.ReLU())


@pytest.mark.parametrize(
    ("swap", "roundings"),
    [(lambda model: ridgeline.sparsify(model, 1, 16), 1), (nvfp4.convert, 20)],
)
def test_pytorchs_encoder_layer_runs_swapped(swap, roundings):
    model = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True).eval()
    x = torch.randn(2, 5, 32)
    expected = model(x)
    swap(model)
    assert not isinstance(model.linear1, nn.Linear)
    with torch.no_grad():
        assert_near(model(x), expected, torch.bfloat16, roundings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "density or masks"),
        ({"density": 1.5}, "density is 1.5"),
        ({"density": 0.5, "block": 20}, "block is 20"),
        ({"density": 0.5, "exclude": ["nothing"]}, "exclude has 'nothing'"),
        ({"masks": {"7": torch.ones(1, 1).bool()}}, "masks names '7', which is no linear"),
        ({"density": 0.5, "masks": {"1": torch.ones(3, 3).bool()}}, r"masks\['1'\] has shape"),
    ],
)
def test_a_refusal_changes_nothing(options, message):
    model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64))
    with pytest.raises(ValueError, match=message):
        ridgeline.sparsify(model, **options)
    assert [type(layer) for layer in model] == [nn.Linear] * 2


@pytest.fixture(scope="module")
def large():
    return nn.Linear(4096, 14336, bias=False, dtype=torch.bfloat16)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("column", "block"), list(enumerate([128, 64, 32, 16])))
def test_predicts_what_was_recorded_on_an_h100_to_the_documented_30_percent(large, column, block):
    page = (Path(__file__).parents[2] / "docs/performance.md").read_text(encoding="utf-8")
    table = page.split("<!-- generated: layer -->")[1].split("<!-- end -->")[0]
    recorded = {
        int(tokens.replace(",", "")): float(re.findall(r", \**([\d.]+)", cells)[column])
        for tokens, cells in re.findall(r"^\| ([\d,]+) \|(.*)", table, re.MULTILINE)
    }
    predicted = {
        n: ridgeline.sparsify(nn.Sequential(large), 0.125, block, tokens=n).layers["0"].speedup
        for n in (1, 16, 128, 2048)
    }
    assert predicted == pytest.approx(recorded, rel=0.3)


def test_warns_where_dense_is_faster(large):
    with pytest.warns(UserWarning, match="dense would be faster .* 1 of 1 layers: 0;"):
        ridgeline.sparsify(nn.Sequential(large), 0.5, 16)


def test_the_examples_loss_follows_the_masked_dense_models():
    example = Path(__file__).parents[2] / "examples/python/train_sparse.py"
    printed = subprocess.check_output([sys.executable, example], text=True)
    rows = [line.split() for line in printed.split("masked dense\n")[1].splitlines()]
    ours, theirs = ([float(row[column]) for row in rows] for column in (1, 2))
    assert len(ours) == 60 and ours[-1] < ours[0] / 4
    assert ours == pytest.approx(theirs, rel=0.02)
