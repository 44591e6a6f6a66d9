"""Reads a Hugging Face folder whose linear layers are NVFP4."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module, Parameter
from torch.nn.modules.module import register_module_parameter_registration_hook

from ridgeline._checks import FLOATS, RESULTS, check_dtype
from ridgeline._nvfp4_convert import fuse_mlps
from ridgeline._nvfp4_format import Quantized
from ridgeline._nvfp4_layers import STATE_KEYS, NVFP4Linear

# These calibrate the rounding of activations and of the KV cache, which stay at 16 bits here.
_UNUSED = (
    "input_scale",
    "input_global_scale",
    "k_scale",
    "v_scale",
    "k_bias",
    "v_bias",
    "inv_freq",
)


def _read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    try:
        return json.loads(path.read_text(encoding))
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8; save it as that") from None
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 60].partition("\n")[0]
        raise ValueError(f"{path} is not plain JSON: {error}, at {found!r}") from None


class _Tensors:
    """Those of all shards that have not been taken yet. Each is read when it is taken."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        from safetensors import SafetensorError, safe_open

        index = folder / "model.safetensors.index.json"
        names = {"model.safetensors"}
        if index.exists():
            match _read_json(index):
                case {"weight_map": dict(weight_map)}:
                    names = set(map(str, weight_map.values()))
                case _:
                    raise ValueError(f"{index} has no weight_map")
        self.left: dict[str, Any] = {}
        for name in sorted(names):
            try:
                shard = files.enter_context(safe_open(folder / name, "pt"))
            except SafetensorError as error:
                raise ValueError(f"{folder / name} is not a safetensors file: {error}") from None
            self.left |= dict.fromkeys(shard.keys(), shard)

    def take(self, key: str) -> Tensor:
        if key not in self.left:
            raise ValueError(f"the checkpoint lacks {key}")
        tensor: Tensor = self.left.pop(key).get_tensor(key)
        return tensor

    def take_quantized(self, layer: str) -> Quantized | None:
        """None if the layer is not stored as NVFP4."""
        if f"{layer}.weight_packed" in self.left:
            keys, inverted = ("weight_packed", "weight_scale", "weight_global_scale"), True
        elif f"{layer}.weight_scale_2" in self.left:
            keys, inverted = STATE_KEYS, False
        else:
            return None
        try:
            codes, scales, global_scale = (self.take(f"{layer}.{key}") for key in keys)
            global_scale = global_scale.float()
            return Quantized(codes, scales, 1 / global_scale if inverted else global_scale)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{layer} is quantised, but not as NVFP4: {error}") from None


def _empty_model(folder: Path, dtype: torch.dtype) -> Any:
    """Its parameters are on the meta device. Its buffers, which no file holds, are real."""
    import transformers

    if not (folder / "config.json").is_file():
        raise FileNotFoundError(f"folder is {folder}, which has no config.json")
    for path in (folder / "config.json", folder / "generation_config.json"):
        if path.is_file():
            _read_json(path, "utf-8")  # As transformers will, which gives no cause when it fails.
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if (vars(config).pop("quantization_config", None) or {}).get("transform_config"):
        raise ValueError("the checkpoint's transform_config rotates activations, which is not done")

    def to_meta(module: Module, name: str, tensor: Parameter) -> Any:
        return None if tensor.is_meta else Parameter(tensor.to("meta"), tensor.requires_grad)

    with register_module_parameter_registration_hook(to_meta):
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype=dtype, trust_remote_code=False
        )
    if (folder / "generation_config.json").is_file():
        model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return model


def _check_shape(key: str, found: tuple[int, ...], needed: tuple[int, ...]) -> None:
    if tuple(found) != tuple(needed):
        raise ValueError(f"{key} has shape {tuple(found)}, but config.json needs {tuple(needed)}")


def _load_quantized(model: Module, tensors: _Tensors, device: torch.device) -> None:
    for name, dense in list(model.named_modules()):
        if isinstance(dense, Linear) and (weight := tensors.take_quantized(name)) is not None:
            _check_shape(f"{name}.weight", weight.shape, dense.weight.shape)
            layer = NVFP4Linear.from_quantized(weight.to(device))
            layer.bias = dense.bias  # It is read with the other parameters.
            model.set_submodule(name, layer)


def _load_dense(model: Module, tensors: _Tensors, device: torch.device) -> None:
    slots = dict(model.named_parameters(remove_duplicate=False))
    loaded: dict[int, Parameter] = {}  # Tied parameters are stored under one of their names.
    for key in sorted(slots, key=lambda key: key not in tensors.left):
        slot = slots[key]
        if key in tensors.left or id(slot) not in loaded:
            tensor = tensors.take(key)
            if tensor.dtype not in FLOATS:
                raise ValueError(f"{key} is {tensor.dtype}, which is neither dense nor NVFP4")
            _check_shape(key, tensor.shape, slot.shape)
            tensor = tensor.to(device, slot.dtype, copy=True)
            if id(slot) not in loaded or not loaded[id(slot)].equal(tensor):
                loaded[id(slot)] = Parameter(tensor, requires_grad=False)
        owner, _, name = key.rpartition(".")
        model.get_submodule(owner).register_parameter(name, loaded[id(slot)])
    for key, buffer in model.named_buffers():
        if key in tensors.left:
            buffer.copy_(tensors.take(key))


def load(
    folder: str | os.PathLike[str],
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.bfloat16,
) -> Any:
    """A `transformers` language model, from a local ModelOpt or compressed-tensors folder.

    Layers that the checkpoint excluded stay dense, in `dtype`. No dense copy of the others is ever
    made. The model is in evaluation mode, and needs no gradients.
    """
    check_dtype(dtype, "dtype", RESULTS)
    path, device = Path(folder), torch.device(device)
    model = _empty_model(path, dtype)
    with ExitStack() as files:
        tensors = _Tensors(path, files)
        _load_quantized(model, tensors, device)
        _load_dense(model, tensors, device)
    if unknown := [key for key in tensors.left if key.rpartition(".")[2] not in _UNUSED]:
        raise ValueError(
            f"the checkpoint has {len(unknown)} tensors that plain NVFP4 has no use for, and that "
            f"may change the result, such as {unknown[0]}"
        )
    if not any(isinstance(layer, NVFP4Linear) for layer in model.modules()):
        raise ValueError(f"{path} has no NVFP4 layer; load it with transformers, and call convert")
    fuse_mlps(model)
    return model.to(device).eval()
