"""The state dicts of 0.1.0 load, compute what they did, and are saved as they were."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from ridgeline import nn

STORED = Path(__file__).with_name("0.1.0") / "layers"
LAYERS = {
    "BlockSparseLinear": lambda: nn.BlockSparseLinear(64, 40, block=32, dtype=torch.bfloat16),
    "NVFP4Linear": lambda: nn.NVFP4Linear(64, 40, dtype=torch.bfloat16),
    "NVFP4SwiGLU": lambda: nn.NVFP4SwiGLU(64, 48),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_restored(name):
    state = load_file(STORED / f"{name}.safetensors")
    call = load_file(STORED / f"{name}.call.safetensors")
    layer = LAYERS[name]()
    layer.load_state_dict(state, strict=True)

    rounding = 2**-7 * call["output"].abs().max().item()
    torch.testing.assert_close(layer(call["input"]), call["output"], rtol=0, atol=rounding)
    torch.testing.assert_close(dict(layer.state_dict()), state, rtol=0, atol=0)
