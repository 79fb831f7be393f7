"""The default ranker's weights: a linear term plus one small hidden layer, stored as JSON."""

import json
import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.errors import InputError
from lab.files import check_replaceable, replacing
from lab.provenance import note_use
from lab.ranking.calibration import Calibration

FORMAT_VERSION = 1
SIGNALS_VERSION = 1
"""The version of the built-in signals. It rises when one changes, and not when one is added.

Weights that were fitted on another version are refused.
"""
SHIPPED = Path(__file__).with_name("weights.json")
_SHIPPED_BY_ENCODER = {"static": Path(__file__).with_name("static") / "weights.json"}


class Weights:
    """What the default ranker has learned, and what it learned that from.

    A candidate's logit is `signals @ linear + relu(signals @ hidden + bias) @ output + offset`.
    """

    ARRAYS = ("linear", "hidden", "bias", "output", "offset", "usual")

    def __init__(self, data: dict[str, Any]) -> None:
        if data["format"] != FORMAT_VERSION:
            raise ValueError(f"its format is {data['format']}, not {FORMAT_VERSION}")
        if (version := data.get("signals_version", 1)) != SIGNALS_VERSION:
            raise ValueError(f"its signals have version {version}, not {SIGNALS_VERSION}")
        self.data = data
        self.encoder: str | None = data.get("encoder")
        """The name of the encoder that they were fitted with. The first release recorded none."""
        self.names = tuple(data["signals"])
        self.fitted_on: dict[str, list[str]] = data["fitted_on"]
        self._rearranged: dict[tuple[str, ...], Weights] = {}
        arrays = [np.array(data[name], np.float32) for name in self.ARRAYS]
        self.linear, self.hidden, self.bias, self.output, self.offset, self.usual = arrays
        self.calibration = Calibration(data.get("calibration", {}), self.names)
        usual = self.usual[None]
        with np.errstate(invalid="ignore"):
            trial = self.calibration.log_odds(self.logits(usual), usual)
        if not np.isfinite(trial).all():
            raise ValueError("a weight is not finite")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads weights from the JSON file that `save` or `lab fit` wrote."""
        try:
            return cls(json.loads(Path(path).read_text(encoding="utf-8-sig")))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} does not hold a ranker's weights ({error!r}). Write it with `lab fit`."
            ) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the weights as JSON. The file holds numbers and names, and no text of the data."""
        check_destination(Path(path))
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in self.data.items()]
        with replacing(Path(path)) as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    def for_signals(self, names: tuple[str, ...]) -> "Weights":
        """Gives weights for these signals in this order. One that is new counts for nothing.

        So weights keep ranking as they did when lab or the user adds a signal.
        """
        if names == self.names:
            return self
        if names not in self._rearranged:
            self._check_known(names)
            rows = [self.names.index(name) if name in self.names else -1 for name in names]
            blanks = {"linear": 0, "usual": 0, "hidden": [0] * len(self.bias)}
            padded = {key: [*self.data[key], blank] for key, blank in blanks.items()}
            data = {key: [values[row] for row in rows] for key, values in padded.items()}
            self._rearranged[names] = Weights(self.data | data | {"signals": list(names)})
        return self._rearranged[names]

    def _check_known(self, names: tuple[str, ...]) -> None:
        if not set(self.names) <= set(names):
            extra = [
                name.removeprefix("extra.") for name in self.names if name.startswith("extra.")
            ]
            fix = f"Give Rank extra_signals=[{', '.join(extra)}], or fit" if extra else "Fit"
            raise InputError(
                f"These weights are for other signals. {fix} them again with `lab fit`."
            )

    def caveats(self, encoder: str) -> list[str]:
        """Says how to refit, if the weights were fitted with another encoder than this one."""
        if self.encoder in (None, encoder):
            return []
        return [
            f"its weights were fitted with the encoder {self.encoder!r}; to refit them for "
            f"{encoder!r}, use `lab.fit(data, Ingest() >> Rank(encoder=...))` or `folds`"
        ]

    def logits(self, signals: np.ndarray) -> np.ndarray:
        """Gives the logit of each row of signals.

        It multiplies row by row, since one matrix product would wake BLAS's threads, which then
        spin.
        """
        note_use(self.fitted_on, self.data.get("digests", ()))
        rows = np.ascontiguousarray(signals, np.float32)
        hidden = np.maximum((rows[..., None, :] @ self.hidden)[..., 0, :] + self.bias, 0)
        return np.vecdot(rows, self.linear) + np.vecdot(hidden, self.output) + self.offset

    @cached_property
    def groups(self) -> np.ndarray:
        """The group of each signal, such as "keywords"."""
        return np.array([name.partition(".")[0] for name in self.names])

    def __repr__(self) -> str:
        return f"<weights fitted on {', '.join(self.fitted_on)}>"


def check_destination(path: Path) -> None:
    """Raises if saving weights at `path` would overwrite anything but earlier weights."""
    check_replaceable(path, Weights.load, "ranker's weights")


def shipped(encoder: str = "") -> Weights:
    """Gives the weights that come with lab for this encoder, or else those for the default one."""
    return _loaded(_SHIPPED_BY_ENCODER.get(encoder, SHIPPED))


_loaded = cache(Weights.load)
