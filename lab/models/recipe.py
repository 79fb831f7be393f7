"""Reads how a sentence-transformers folder says that its model must be used."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lab.errors import InputError

WINDOW_TOKENS = 256
_LONGEST_WINDOW = 2_048  # The memory that attention needs grows with the square of this.

# Each takes the vectors of a window's tokens. Its result is as long as the window's share of the
# text, so that the windows of a long text can be summed.
POOLING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.sum(axis=0),
    "cls": lambda tokens: tokens[0] * len(tokens),
    "lasttoken": lambda tokens: tokens[-1] * len(tokens),
    "max": lambda tokens: tokens.max(axis=0) * len(tokens),
}
_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
_MODULES = ("Transformer", "Pooling", "Normalize")


@dataclass(frozen=True)
class Recipe:
    """The steps around a model's network. The defaults are those of a folder that declares none."""

    pooling: str = "mean"
    query_prompt: str = ""
    document_prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False
    dimensions: int | None = None
    window: int = WINDOW_TOKENS


def prompt_for(query: bool, prompts: Mapping[str, str | None], default_name: str | None) -> str:
    """Gives the text that a model declares for the start of a query, or of a document."""
    names = ("query",) if query else ("document", "passage", "corpus")
    return next(filter(None, map(prompts.get, (*names, default_name or ""))), "")


def read_recipe(folder: Path) -> Recipe:
    """Gives what `folder` declares. Whatever lab cannot do on ONNX Runtime is refused by name."""
    if folder.resolve().name == "onnx":  # The declarations are beside this folder.
        folder = folder.resolve().parent
    try:
        return _declared(folder)
    except InputError:
        raise
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The settings in the encoder folder {folder} cannot be read ({error!r}). Fetch it "
            "again, with its JSON files and its pooling folder."
        ) from None


def _declared(folder: Path) -> Recipe:
    modules = _optional(folder / "modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    for kind in paths.keys() - set(_MODULES):
        raise _unsupported(folder, f"a {kind} module")
    file = folder / paths.get("Pooling", "1_Pooling") / "config.json"
    pooling = json.loads(file.read_bytes()) if "Pooling" in paths else _optional(file)
    mode = _pooling_mode(pooling)
    if mode not in POOLING:
        raise _unsupported(folder, f"pooling by {mode}")
    model = _optional(folder / "config_sentence_transformers.json")
    network = _optional(folder / "sentence_bert_config.json")
    prompts, default_name = model.get("prompts") or {}, model.get("default_prompt_name")
    recipe = Recipe(
        pooling=mode,
        query_prompt=prompt_for(True, prompts, default_name),
        document_prompt=prompt_for(False, prompts, default_name),
        pools_prompt=pooling.get("include_prompt", True) or not any(prompts.values()),
        lower_case=bool(network.get("do_lower_case")),
        dimensions=model.get("truncate_dim"),
    )
    if recipe == Recipe():  # Stores hold such a model's vectors from windows of the default size.
        return recipe
    tokenizer = _optional(folder / "tokenizer_config.json")
    window = network.get("max_seq_length") or tokenizer.get("model_max_length") or WINDOW_TOKENS
    # A tokenizer that knows no limit gives 1e30.
    return replace(recipe, window=min(int(window), _LONGEST_WINDOW) if window < 1e9 else 512)


def _pooling_mode(config: Mapping[str, Any]) -> str:
    """Older folders have a flag for each mode. Several modes are joined end to end."""
    flags = [key.removeprefix("pooling_mode_") for key in config if config[key] is True]
    modes = config.get("pooling_mode") or [_FLAGS.get(f, f) for f in flags if f != "include_prompt"]
    mode = modes if isinstance(modes, str) else " and ".join(modes) or "mean"
    return "mean" if mode == "mean_sqrt_len_tokens" else mode  # They differ only in length.


def _optional(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _unsupported(folder: Path, what: str) -> InputError:
    return InputError(
        f"The encoder folder {folder} declares {what}, which lab does not run on ONNX Runtime. "
        f"Give the encoder 'st:{folder}', which needs the sentence-transformers extra."
    )
