"""Converts Llama-shaped weights to CTranslate2's format in int8, once."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from filelock import FileLock

from mindgauge.models.embedded.checkpoints import Checkpoint
from mindgauge.models.embedded.weights import Floats, Weights
from mindgauge.places import cache_dir
from mindgauge.render.files import replacing

_FORMAT = 1
"""Raise this when the conversion changes, so that older copies are not used."""
_ELSEWHERE = "Serve it with Ollama or vLLM, and name it as ollama/MODEL or compatible/MODEL"


def check_config(config: Mapping[str, Any]) -> None:
    """Refuses whatever the conversion would get silently wrong."""
    if config.get("model_type") != "llama":
        raise ValueError(
            f"the embedded responder runs Llama-shaped models, and this one is {config.get('model_type')!r}. "
            + _ELSEWHERE
        )
    width = config["hidden_size"] // config["num_attention_heads"]
    unsupported = {
        "quantized weights": config.get("quantization_config"),
        "bias terms": config.get("attention_bias") or config.get("mlp_bias"),
        "an activation other than SiLU": config.get("hidden_act", "silu") != "silu",
        "a head size of its own": config.get("head_dim") not in (None, width),
        f"{_rope(config)['rope_type']} position scaling": _rope(config)["rope_type"] != "default",
    }
    for feature, present in unsupported.items():
        if present:
            raise ValueError(f"the embedded responder cannot run a model with {feature}. {_ELSEWHERE}")


def converted(checkpoint: Checkpoint) -> Path:
    """The folder of the converted model. It appears whole or not at all, and one process at a time makes it."""
    name = re.sub(r"[^\w.-]+", "--", checkpoint.name)
    folder = cache_dir() / "models" / f"{name}-{checkpoint.revision[:12]}-int8-v{_FORMAT}"
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            # A conversion that was killed leaves hundreds of megabytes behind.
            for leftover in folder.parent.glob(f".{folder.name}.*"):
                shutil.rmtree(leftover, ignore_errors=True)
            with replacing(folder) as partial:
                partial.mkdir()
                _spec(checkpoint).save(str(partial))
                for path in partial.iterdir():
                    with path.open("rb+") as file:
                        os.fsync(file.fileno())
    return folder


def _rope(config: Mapping[str, Any]) -> dict[str, Any]:
    """Releases of transformers have written these settings in three ways."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10_000), "rope_type": given.get("type", "default"), **given}


def _spec(checkpoint: Checkpoint) -> Any:
    config = checkpoint.settings("config.json")
    weights = Weights(checkpoint.folder)
    heads = config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads") or heads
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        activation=specs.Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=float(_rope(config)["rope_theta"]),
        num_heads_kv=None if shared_heads == heads else shared_heads,
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.layer_norm.gamma = weights["model.norm.weight"]
    _quantize(decoder.embeddings, weights["model.embed_tokens.weight"])
    if config.get("tie_word_embeddings"):
        decoder.projection.weight = decoder.embeddings.weight
        decoder.projection.weight_scale = decoder.embeddings.weight_scale
    else:
        _quantize(decoder.projection, weights["lm_head.weight"])
    for index, layer in enumerate(decoder.layer):
        _fill_layer(layer, weights, f"model.layers.{index}")

    # Tokens are named by their number: the tokenizer alone knows their text.
    spec.register_vocabulary([str(token) for token in range(len(decoder.embeddings.weight))])
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = "0"
    spec.config.layer_norm_epsilon = config.get("rms_norm_eps", 1e-6)
    spec.validate()
    return spec


def _fill_layer(layer: Any, weights: Weights, prefix: str) -> None:
    attention, ffn = layer.self_attention, layer.ffn
    attention.layer_norm.gamma = weights[f"{prefix}.input_layernorm.weight"]
    ffn.layer_norm.gamma = weights[f"{prefix}.post_attention_layernorm.weight"]
    _quantize(attention.linear[0], np.concatenate([weights[f"{prefix}.self_attn.{x}_proj.weight"] for x in "qkv"]))
    _quantize(attention.linear[1], weights[f"{prefix}.self_attn.o_proj.weight"])
    _quantize(ffn.linear_0, weights[f"{prefix}.mlp.gate_proj.weight"])
    _quantize(ffn.linear_0_noact, weights[f"{prefix}.mlp.up_proj.weight"])
    _quantize(ffn.linear_1, weights[f"{prefix}.mlp.down_proj.weight"])


def _quantize(linear: Any, matrix: Floats) -> None:
    """CTranslate2's scheme, a scale for each row. Its own converter would hold the whole model in float32 first."""
    largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    scale = np.float32(127) / np.where(largest > 1e-30, largest, np.float32(127))
    matrix *= scale[:, None]
    linear.weight = np.rint(matrix, out=matrix).astype(np.int8)
    linear.weight_scale = scale
