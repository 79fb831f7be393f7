"""A cross-encoder with an adapter merged into it. It needs the `rerank` extra."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lab.errors import InputError, ModelError
from lab.models.concurrency import PerProcess
from lab.models.sentence_encoder import cached_revision, load_pretrained
from lab.models.sources import model_source
from lab.models.tuned.adapter import Adapter

PAIR_TOKENS = 160
"""The most tokens of a query and a text together. It bounds the time that a search takes."""
_BATCH = 6  # Pairs are sorted by length, so small batches waste little on padding.
_KEPT_LOADED = 6  # One for each of five folds, and the shipped one.


class Network:
    """Scores pairs of a query and a text, in bfloat16 where the processor has it."""

    def __init__(self, name: str, adapter: Adapter | None = None) -> None:
        loaded = load_pretrained("CrossEncoder", name, "rerank")
        import torch

        self.name, self._tokenizer = name, loaded.tokenizer
        self.revision = cached_revision(name)
        self.model = loaded.model.float().eval().requires_grad_(False)
        if self.model.config.num_labels != 1:
            raise InputError(f"{name} gives several scores for a pair. Name a reranking model.")
        self.layers = {
            layer: module
            for layer, module in self.model.named_modules()
            if isinstance(module, torch.nn.Linear) and module.out_features > 1
        }
        """The layers that an adapter changes, by name."""
        for layer, (up, down) in self.changes(adapter.matrices() if adapter else {}).items():
            self.layers[layer].weight += up @ down
        if self.model.device.type == "cpu":
            self.model.set_attn_implementation("eager")  # On short texts, it learns twice as fast.
        if self.model.config.model_type == "bert":
            last = self.model.base_model.encoder.layer[-1]
            last.attention.output.register_forward_pre_hook(_first_token_only)
        if _has_bfloat16(self.model.device):
            self.model.bfloat16()
        self._lock = threading.Lock()

    def changes(self, matrices: Mapping[str, np.ndarray]) -> dict[str, tuple[Any, Any]]:
        """Gives the two tensors of an adapter for each layer, once it is sure that they fit."""
        import torch

        changes = {}
        for layer, module in self.layers.items() if matrices else ():
            up, down = (matrices.get(f"{layer}.{part}", np.zeros(0)) for part in ("up", "down"))
            (rows, columns), rank = module.weight.shape, up.shape[1:2]
            if (up.shape, down.shape) != ((rows, *rank), (*rank, columns)):
                raise InputError(f"The adapter does not fit {self.name}, at {layer}. Fit it again.")
            as_tensor = partial(torch.tensor, device=self.model.device)
            changes[layer] = as_tensor(up), as_tensor(down)
        return changes

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Any:
        """Gives a tensor with a logit for each pair, through which a gradient can flow."""
        import torch

        encoded = self._tokenizer(
            *map(list, zip(*pairs, strict=True)), truncation=True, max_length=PAIR_TOKENS
        )
        order = np.argsort([len(ids) for ids in encoded["input_ids"]], kind="stable")
        logits = []
        for rows in np.array_split(order, -(-len(order) // _BATCH)):
            batch = {key: [values[row] for row in rows] for key, values in encoded.items()}
            padded = self._tokenizer.pad(batch, return_tensors="pt").to(self.model.device)
            logits.append(self.model(**padded).logits[:, 0].float())
        return torch.cat(logits).cpu()[np.argsort(order)]

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """Gives one logit for each text: the higher, the better it answers the query."""
        import torch

        try:
            with self._lock, torch.inference_mode():
                return np.asarray_chkfinite(self.logits([(query, t) for t in texts]).numpy())
        except Exception as error:
            raise ModelError(f"The cross-encoder {self.name} failed: {error!r}") from error


def _first_token_only(_layer: Any, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """Spares most of BERT's last layer, of which the classifier reads only the first token."""
    return tuple(states[:, :1] for states in given)


def _has_bfloat16(device: Any) -> bool:
    """Is false where bfloat16 would be emulated, which is slower than float32."""
    import torch

    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


def load_network(adapter: Adapter) -> Network:
    """Gives the adapter's cross-encoder, which stays loaded for the next search."""
    return _networks(adapter, model_source(adapter.model)).get()


@lru_cache(_KEPT_LOADED)
def _networks(adapter: Adapter, _source: str) -> PerProcess[Network]:
    return PerProcess(partial(Network, adapter.model, adapter))
