"""Converts a Whisper model from the hub's usual format to CTranslate2's, with 8-bit weights.

CTranslate2's own converter needs PyTorch. This one fills in the same specification with NumPy.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

_COPIED = ("tokenizer.json", "preprocessor_config.json")
FILES = ("config.json", "generation_config.json", *_COPIED, "model.safetensors")
"""The files of a model that the conversion reads."""


def convert(source: Path, target: Path) -> None:
    """Reads `FILES` in the folder `source`, and writes the model into the empty folder `target`."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    config, generation = (json.loads((source / name).read_bytes()) for name in FILES[:2])
    if config.get("model_type") != "whisper":
        raise ValueError(f"its type is {config.get('model_type')!r}, not 'whisper'")
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    _Weights(load_file(source / "model.safetensors")).fill(spec)
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    # These heads time the words. Where a model names none, the upper half of the layers serves.
    upper = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or upper
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in _COPIED:
        shutil.copyfile(source / name, target / name)


def _vocabulary(tokenizer: Path, size: int) -> list[str]:
    """Lists the tokens by id. Older tokenizers lack the last ones, which stand for times."""
    from tokenizers import Tokenizer

    ids = Tokenizer.from_file(str(tokenizer)).get_vocab()
    times = [f"<|{step / 50:.2f}|>" for step in range(size - len(ids))]
    return sorted(ids, key=ids.__getitem__) + times


class _Weights:
    """A model's tensors, under the names that Transformers gives them."""

    def __init__(self, tensors: dict[str, np.ndarray]) -> None:
        self._tensors = tensors

    def fill(self, spec: Any) -> None:
        for side, part in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            part.position_encodings.encodings = self._take(f"{side}.embed_positions.weight")
            self._norm(part.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(part.layer):
                self._layer(layer, f"{side}.layers.{number}", is_decoder=side == "decoder")
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        tokens = self._take("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = tokens

    def _layer(self, layer: Any, name: str, is_decoder: bool) -> None:
        self._attention(layer.self_attention, f"{name}.self_attn", ["qkv"])
        if is_decoder:
            self._attention(layer.attention, f"{name}.encoder_attn", ["q", "kv"])
        self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
        self._linear(layer.ffn.linear_0, f"{name}.fc1")
        self._linear(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, attention: Any, name: str, groups: list[str]) -> None:
        """Each group of the query, key and value projections becomes one matrix."""
        self._norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(attention.linear, [*groups, ["out"]], strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in parts))

    def _linear(self, linear: Any, *names: str) -> None:
        weights = [self._take(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(weight), np.float32)  # The keys have no bias.
            if name.endswith("k_proj")
            else self._take(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        linear.weight, linear.bias = np.concatenate(weights), np.concatenate(biases)

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._take(f"{name}.weight"), self._take(f"{name}.bias")

    def _take(self, name: str) -> np.ndarray:
        """Gives a tensor and lets go of it, so that the model is not in memory twice."""
        return self._tensors.pop(f"model.{name}").astype(np.float32, copy=False)
