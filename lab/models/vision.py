"""A small vision model that runs in this process. It needs the `vision` extra."""

import threading
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

from PIL import Image

from lab.errors import MissingExtraError, ModelError
from lab.models.concurrency import PerProcess, delaying_exit, prepare_torch_for_forks
from lab.models.sources import loaded_once

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
_TILE = 512


def is_installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


class LocalVision:
    """SmolVLM, or another model of its family. Thread-safe; decoding is greedy."""

    def __init__(self, name: str) -> None:
        if not is_installed():
            raise MissingExtraError("A vision model in this process", "vision")
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor

        prepare_torch_for_forks()
        # bfloat16 is fast only on processors that have instructions for it.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        try:
            self._processor = AutoProcessor.from_pretrained(name)
            self._model = AutoModelForImageTextToText.from_pretrained(
                name, dtype=torch.bfloat16 if native else torch.float32, use_safetensors=True
            )
        except (OSError, ValueError) as error:
            raise ModelError(
                f"The vision model {name!r} cannot be loaded ({error}). Check the name and the "
                "network, or give a folder that holds the model."
            ) from error
        self._model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self._lock = threading.Lock()
        self.name = name
        self.revision = str(getattr(self._model.config, "_commit_hash", None) or "")

    @delaying_exit()
    def ask(self, prompt: str, images: Sequence[Image.Image], max_tokens: int = 40) -> str:
        """Answers `prompt` about the images. To save time, they are not split into tiles."""
        content = [*({"type": "image"} for _ in images), {"type": "text", "text": prompt}]
        with self._lock:
            try:
                text = self._processor.apply_chat_template(
                    [{"role": "user", "content": content}], add_generation_prompt=True
                )
                inputs = self._processor(
                    text=text,
                    images=list(images),
                    do_image_splitting=False,
                    size={"longest_edge": _TILE},
                    return_tensors="pt",
                ).to(self._model.device, self._model.dtype)
                tokens = self._model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
            except (RuntimeError, ValueError) as error:
                raise ModelError(f"The vision model {self.name} failed: {error}") from error
            added = tokens[0, inputs["input_ids"].shape[1] :]
            reply = self._processor.decode(added, skip_special_tokens=True).strip()
        if not reply:
            raise ModelError(f"The vision model {self.name} replied with nothing. Try again.")
        return reply


def load_vision(name: str = SMOLVLM) -> LocalVision:
    """Gives the model of that name, which each process loads once."""
    return _models(name).get()


@loaded_once
def _models(name: str) -> PerProcess[LocalVision]:
    return PerProcess(partial(LocalVision, name))
