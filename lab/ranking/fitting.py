"""Fitting the default ranker's weights to labelled questions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lab.errors import InputError
from lab.ranking.calibration import calibrate
from lab.ranking.weights import FORMAT_VERSION, SIGNALS_VERSION, Weights

CANDIDATES = 96
HIDDEN = 32
_MEMBERS = 3
"""How many networks are fitted and averaged, so that the result depends less on the seed."""
_STEPS = 1_400
_BATCH = 48
_RATE = 6e-3
_DECAY = 6e-3
_DROPOUT = 0.15
"""The share of signals that each example lacks, so that no kind of data can lean on a few."""
_WARM_STEPS = 600
_WARM_RATE = 2.5e-3
_WARM_DECAY = 0.5
"""How hard fitted weights are pulled back to their start, so that little data cannot undo them."""
_NEW_SIGNAL_DECAY = 5e-3
_CALIBRATED_ON = 4_000
_DIRECTIONS = {
    **{f"meaning.{name}": 1 for name in ("cosine", "share", "rank", "plain")},
    **{f"meaning.{name}": 1 for name in ("sharp", "sharp_share", "sharp_rank")},
    **{f"keywords.{name}": 1 for name in ("bm25", "share", "rank", "cover")},
    **{f"keywords.{name}": 1 for name in ("matched", "rarest", "phrases")},
    **{f"speaker.{name}_among_own": 1 for name in ("meaning", "keywords")},
    **dict.fromkeys(["meaning.plain_behind", "session.behind_best"], -1),
}
"""The signals of a candidate's own match, with which its score may only rise, or only fall."""


class Example(NamedTuple):
    """The training data of one question: its candidates, padded to `CANDIDATES` rows."""

    conversation_id: str
    signals: np.ndarray
    target: np.ndarray
    """Each candidate's share of the evidence. Padding is -1."""
    weight: float
    """How often the example is drawn, relative to the others of its dataset."""
    names: tuple[str, ...]
    """The name of each column of `signals`."""
    in_sessions: bool = True
    """Whether its memories were in the sessions that their dataset gave them."""


def fit(
    examples_by_dataset: Mapping[str, Sequence[Example]],
    encoder: str,
    seed: int = 0,
    start: Weights | None = None,
) -> Weights:
    """Fits weights by Adam, on a softmax loss over each question's candidates, and calibrates them.

    Args:
        examples_by_dataset: The examples, by the name of their dataset. A dataset counts by the
            fourth root of its size, so that a large one does not drown the rest.
        encoder: The name of the encoder, which the weights record.
        seed: The seed for the first weights and for the batches.
        start: Weights to start from and to stay near. Without them, it starts from random ones.
    """
    groups = {name: group for name, group in examples_by_dataset.items() if group}
    if not groups:
        raise InputError("There is nothing to fit on: no question has evidence among the turns.")
    examples = [example for group in groups.values() for example in group]
    chance = np.array([e.weight / len(g) ** 0.75 for g in groups.values() for e in g])
    signals = np.stack([example.signals for example in examples])
    targets = np.stack([example.target for example in examples])
    real = signals[:: len(signals) // 2000 + 1][targets[:: len(signals) // 2000 + 1] >= 0].astype(
        np.float32
    )
    usual, spread = real.mean(axis=0), np.maximum(real.std(axis=0), 0.25)

    rng, names = np.random.default_rng(seed), examples[0].names
    directions = np.array([_DIRECTIONS.get(name, 0) for name in names])

    def draw(*shape: int) -> np.ndarray:
        return rng.choice(len(examples), shape, p=chance / chance.sum())

    def trained(network: _Network, steps: int, rate: float) -> list[np.ndarray]:
        for step, batch in enumerate(draw(steps, _BATCH)):
            inputs, scale = signals[batch].astype(np.float32), 1 / spread
            if not start:
                is_kept = rng.random((_BATCH, 1, len(names))) > _DROPOUT
                scale = scale * is_kept / np.float32(1 - _DROPOUT)
            inputs -= usual
            inputs *= scale
            network.learn(inputs, targets[batch], rate * min(step / 50 + 0.02, 1 - step / steps))
            if not start:
                network.keep_monotonic(directions)
        return network.parameters

    if start:
        is_new = ~np.isin(names, start.names)
        near = _Network.near(start.for_signals(names), is_new, usual, spread)
        members = [trained(near, _WARM_STEPS, _WARM_RATE)]
    else:
        members = [
            trained(_Network.random(len(names), rng), _STEPS, _RATE) for _ in range(_MEMBERS)
        ]

    linear, hidden, bias, output = _averaged(members)
    linear, hidden = linear / spread, hidden / spread[:, None]
    arrays = {"linear": linear, "hidden": hidden, "bias": bias - usual @ hidden, "output": output}
    seen = dict(start.fitted_on) if start else {}
    for name, group in groups.items():
        seen[name] = sorted({*seen.get(name, ()), *(example.conversation_id for example in group)})
    data = {
        "format": FORMAT_VERSION,
        "encoder": encoder,
        "signals_version": SIGNALS_VERSION,
        "fitted_on": seen,
        "signals": list(names),
        **{
            name: a.astype(float).round(5).tolist()
            for name, a in (arrays | {"usual": usual}).items()
        },
        "offset": 0.0,
    }
    drawn, counts = np.unique(draw(_CALIBRATED_ON), return_counts=True)
    sample = signals[drawn]
    calibration = calibrate(Weights(data).logits(sample), sample, targets[drawn], counts, names)
    return Weights(data | {"calibration": calibration})


def _averaged(members: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Gives the parameters of one wide network, whose logit is the mean of the members' logits."""
    linear, hidden, bias, output = zip(*members, strict=True)
    joined = [np.hstack(hidden), np.hstack(bias), np.hstack(output) / len(members)]
    return [np.mean(linear, axis=0), *joined]


class _Network:
    """The network during fitting. Weight decay pulls each parameter towards its anchor."""

    def __init__(self, parameters: list[np.ndarray], anchors: list[Any], decays: list[Any]) -> None:
        self.parameters = [values.astype(np.float32) for values in parameters]
        self._anchors, self._decays = anchors, decays
        self._moments = [(np.zeros_like(p), np.zeros_like(p)) for p in self.parameters]
        self._steps = 0

    @classmethod
    def random(cls, inputs: int, rng: np.random.Generator) -> "_Network":
        hidden = rng.standard_normal((inputs, HIDDEN)) * 0.5 / inputs**0.5
        output = rng.standard_normal(HIDDEN) * 0.1
        return cls([np.zeros(inputs), hidden, np.zeros(HIDDEN), output], [0] * 4, [_DECAY] * 4)

    @classmethod
    def near(
        cls, start: Weights, is_new: np.ndarray, usual: np.ndarray, spread: np.ndarray
    ) -> "_Network":
        linear, hidden = start.linear * spread, start.hidden * spread[:, None]
        parameters = [linear, hidden, start.bias + usual @ start.hidden, start.output]
        is_extra = is_new | np.char.startswith(start.names, "extra.")
        of_linear = np.where(is_extra, _NEW_SIGNAL_DECAY, _WARM_DECAY)
        return cls(parameters, parameters, [of_linear, *[_WARM_DECAY] * 3])

    def keep_monotonic(self, directions: np.ndarray) -> None:
        """Clears each weight through which a signal would move the score against its direction."""
        linear, hidden, _, output = self.parameters
        linear[linear * directions < 0] = 0
        hidden[hidden * output * directions[:, None] < 0] = 0

    def learn(self, inputs: np.ndarray, targets: np.ndarray, rate: float) -> None:
        linear, hidden, bias, output = self.parameters
        flat = inputs.reshape(-1, inputs.shape[2])
        active = np.maximum(flat @ hidden + bias, 0)
        logits = np.where(
            targets < 0, -1e9, (flat @ linear + active @ output).reshape(targets.shape)
        )
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - np.maximum(targets, 0)) / len(targets)
        error = error.reshape(-1).astype(np.float32)
        inner = (active > 0) * (error[:, None] * output)
        gradients = [error @ flat, flat.T @ inner, inner.sum(axis=0), error @ active]
        self._steps += 1
        for value, anchor, decay, gradient, (mean, square) in zip(
            self.parameters, self._anchors, self._decays, gradients, self._moments, strict=True
        ):
            gradient += decay * (value - anchor)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square / (1 - 0.99**self._steps)) + 1e-6)
