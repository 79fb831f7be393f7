"""The default ranker's weights: a linear term plus one small hidden layer, stored as JSON."""

import json
import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.errors import InputError
from lab.files import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("weights.json")


class Weights:
    """logit = signals @ linear + relu(signals @ hidden + bias) @ output + offset"""

    ARRAYS = ("linear", "hidden", "bias", "output", "offset", "usual")

    def __init__(self, data: dict[str, Any]) -> None:
        if data["format"] != FORMAT_VERSION:
            raise ValueError(f"its format is {data['format']}, not {FORMAT_VERSION}")
        self.data = data
        self.names = tuple(data["signals"])
        self.fitted_on: dict[str, list[str]] = data["fitted_on"]
        arrays = [np.array(data[name], np.float32) for name in self.ARRAYS]
        self.linear, self.hidden, self.bias, self.output, self.offset, self.usual = arrays
        if not np.isfinite(self.logits(self.usual[None])).all():
            raise ValueError("a weight is not finite")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls(json.loads(Path(path).read_text(encoding="utf-8-sig")))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} does not hold a ranker's weights ({error!r}). Write it with `lab fit`."
            ) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in self.data.items()]
        with replacing(Path(path)) as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    def logits(self, signals: np.ndarray) -> np.ndarray:
        """Row by row, for the reason that lab.ranking.matches gives."""
        rows = np.ascontiguousarray(signals, np.float32)
        hidden = np.maximum((rows[..., None, :] @ self.hidden)[..., 0, :] + self.bias, 0)
        return np.vecdot(rows, self.linear) + np.vecdot(hidden, self.output) + self.offset

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([name.partition(".")[0] for name in self.names])

    def __repr__(self) -> str:
        return f"<weights fitted on {', '.join(self.fitted_on)}>"


@cache
def shipped() -> Weights:
    return Weights.load(SHIPPED)
