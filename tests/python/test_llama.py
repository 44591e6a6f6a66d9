"""Converts a small Llama to NVFP4, from dense weights and from checkpoints."""

import copy
import json
from importlib.util import find_spec

import pytest
import safetensors.torch
import torch
from support import assert_near, small_llama, values_of

from ridgeline import nvfp4
from ridgeline.nn import NVFP4Linear, NVFP4SwiGLU

EXCLUDED = "model.layers.1.mlp.down_proj"
TOKENS = torch.arange(14).view(2, 7) * 5


def assert_logits(model, exact):
    """`exact` is dense, and has the rounded weights."""
    with torch.no_grad():
        found, expected = model(TOKENS.to(model.device)).logits, exact.cpu().double()(TOKENS).logits
    assert_near(found, expected, torch.bfloat16, roundings=8)


def assert_converted(model):
    first, second = model.model.layers
    assert isinstance(first.mlp, NVFP4SwiGLU) and isinstance(second.self_attn.k_proj, NVFP4Linear)
    assert isinstance(second.mlp.up_proj, NVFP4Linear)
    assert type(second.mlp.down_proj) is type(model.lm_head) is torch.nn.Linear


def quantized_layers(model):
    layers = model.model.named_modules(prefix="model")
    return {n: m for n, m in layers if isinstance(m, torch.nn.Linear) and n != EXCLUDED}


def rounded(model):
    exact = copy.deepcopy(model)
    for layer in quantized_layers(exact).values():
        layer.weight.data = values_of(nvfp4.quantize(layer.weight))
    return exact


def test_from_dense_weights(device):
    model = small_llama(attention_bias=True).to(device, torch.bfloat16)
    torch.nn.init.normal_(model.model.layers[0].self_attn.v_proj.bias)
    exact = rounded(model)
    assert nvfp4.convert(model, exclude=[EXCLUDED]) is model
    assert_converted(model)
    assert_logits(model, exact)
    prompt = TOKENS[:1].to(device)
    assert model.generate(prompt, min_new_tokens=3, max_new_tokens=3).shape == (1, 10)


@pytest.mark.parametrize("options", [{"hidden_act": "gelu"}, {"mlp_bias": True}])
def test_other_mlps_are_not_fused(options):
    model = small_llama(**options)
    exact = rounded(model)
    nvfp4.convert(model, exclude=[EXCLUDED])
    assert not isinstance(model.model.layers[0].mlp, NVFP4SwiGLU)
    assert_logits(model, exact)


def test_an_mlp_that_does_more_is_not_fused():
    model = small_llama()
    mlp = model.model.layers[0].mlp

    class Doubled(type(mlp)):
        def forward(self, x):
            return 2 * self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))

    mlp.__class__ = Doubled
    assert nvfp4.convert(model).model.layers[0].mlp is mlp


# importorskip would also skip where the package is there and cannot be imported.
@pytest.mark.skipif(not find_spec("compressed_tensors"), reason="needs compressed-tensors")
@pytest.mark.parametrize("scheme", ["NVFP4", "NVFP4A16"])
@pytest.mark.parametrize("tied", [False, True])
def test_from_a_checkpoint_that_compressed_tensors_wrote(device, tmp_path, scheme, tied):
    from compressed_tensors import ModelCompressor, quantization
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    model = small_llama(tie_word_embeddings=tied)
    exact = copy.deepcopy(model)
    config = quantization.QuantizationConfig(
        config_groups={scheme: ["Linear"]}, ignore=["lm_head", EXCLUDED]
    )
    quantization.apply_quantization_config(model, config)
    for name, layer in quantized_layers(model).items():
        w, arguments = layer.weight.data, layer.quantization_scheme.weights
        overall = layer.weight_global_scale.data = generate_gparam(w.min(), w.max())
        low, high = w.unflatten(1, (-1, 16)).aminmax(dim=2)
        scales, zeros = calculate_qparams(low, high, arguments, overall)
        layer.weight_scale.data = scales
        exact.get_submodule(name).weight.data = quantization.fake_quantize(
            w, scales, zeros, arguments, global_scale=overall
        )
    compressor = ModelCompressor.from_pretrained_model(
        model, quantization_format="nvfp4-pack-quantized"
    )
    compressor.compress_model(model)
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    compressor.update_config(tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) > 2

    loaded = nvfp4.load(tmp_path, device)
    assert_converted(loaded)
    assert (loaded.lm_head.weight is loaded.model.embed_tokens.weight) == tied
    assert_logits(loaded, exact)
    name = "model.layers.0.mlp.gate_proj"
    weight = nvfp4.dequantize(loaded.get_submodule(name).weight)
    assert_near(weight, exact.get_submodule(name).weight)


def write_modelopt(folder, edit=lambda tensors: None):
    """In ModelOpt's convention, with each layer's arrays spread over the shards."""
    model = small_llama(attention_bias=True)
    torch.nn.init.normal_(model.model.layers[0].self_attn.v_proj.bias)
    tensors = model.state_dict()
    for name, layer in quantized_layers(model).items():
        q = nvfp4.quantize(layer.weight.detach())
        tensors[f"{name}.weight"], tensors[f"{name}.weight_scale"] = q.codes, q.scales
        tensors[f"{name}.weight_scale_2"] = q.global_scale
        tensors[f"{name}.input_scale"] = torch.tensor(0.01)
    edit(tensors)
    shards = {key: f"part-{number % 3}.safetensors" for number, key in enumerate(tensors)}
    for shard in set(shards.values()):
        part = {key: tensor for key, tensor in tensors.items() if shards[key] == shard}
        safetensors.torch.save_file(part, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    model.config.quantization_config = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    model.config.save_pretrained(folder)
    return rounded(model)


def test_from_a_modelopt_checkpoint_and_saved_again(device, tmp_path):
    exact = write_modelopt(tmp_path)
    model = nvfp4.load(tmp_path, device)
    assert_converted(model)
    assert_logits(model, exact)
    model.save_pretrained(tmp_path / "again")
    again, tokens = nvfp4.load(str(tmp_path / "again"), device), TOKENS.to(device)
    assert again(tokens).logits.equal(model(tokens).logits)


LAYER = "model.layers.0.self_attn.q_proj"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"{LAYER}.pre_quant_scale": torch.ones(64)}, "such as .*pre_quant_scale"),
        ({f"{LAYER}.weight_scale": None}, f"lacks {LAYER}.weight_scale"),
        ({f"{LAYER}.weight_scale": torch.ones(64, 4)}, "q_proj is quantised, but not as NVFP4"),
        ({f"{LAYER}.weight_scale_2": None}, "q_proj.weight is torch.uint8, which is neither"),
        ({"model.norm.weight": None}, "lacks model.norm.weight"),
        ({"model.norm.weight": torch.ones(3)}, r"shape \(3,\), but config.json needs \(64,\)"),
    ],
)
def test_a_checkpoint_that_would_be_misread_is_refused(tmp_path, changes, message):
    def edit(tensors):
        tensors.update(changes)
        for key in [key for key, tensor in changes.items() if tensor is None]:
            del tensors[key]

    write_modelopt(tmp_path, edit)
    with pytest.raises(ValueError, match=message):
        nvfp4.load(tmp_path)


def test_bad_folders_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"has no config\.json"):
        nvfp4.load(tmp_path)
    small_llama().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="has no NVFP4 layer"):
        nvfp4.load(tmp_path)
    (tmp_path / "model.safetensors").write_text("version 1 of a pointer to a large file")
    with pytest.raises(ValueError, match=r"model\.safetensors is not a safetensors file"):
        nvfp4.load(tmp_path)


TITLE = "Results of Tuesday"
RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "title": lambda text: f"{TITLE}\n{text}".encode(),
}
CAUSES = {"utf-16": "not UTF-8", "title": f"line 1 .*{TITLE}"}


@pytest.mark.parametrize("way", RESAVED)
@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("model.safetensors.index.json", CAUSES),
        ("config.json", CAUSES | {"byte-order mark": "BOM"}),
        ("generation_config.json", CAUSES | {"byte-order mark": "BOM"}),
    ],
)
def test_resaved_json_gives_the_same_model_or_the_cause(tmp_path, name, causes, way):
    exact = write_modelopt(tmp_path)
    (tmp_path / "generation_config.json").write_text('{"max_length": 77}')
    path = tmp_path / name
    path.write_bytes(RESAVED[way](json.dumps(json.loads(path.read_text()), indent=2)))
    if way in causes:
        with pytest.raises(ValueError, match=f"/{name} .*{causes[way]}"):
            nvfp4.load(tmp_path)
    else:
        model = nvfp4.load(tmp_path)
        assert_logits(model, exact)
        assert model.generation_config.max_length == 77
