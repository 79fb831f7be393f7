"""Fine-tunes a cross-encoder to correct a first ranker, with LoRA.

A hit's final logit is the first ranker's log-odds plus the model's logit, each times a factor that
is learned too. So the model learns what the first ranker lacks, and not what it already knows.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from tqdm import tqdm

from lab.errors import InputError, ModelError
from lab.models.tuned.adapter import Adapter
from lab.models.tuned.network import Network

_RANK = 16
_QUESTIONS_A_STEP = 8
_RIGHT, _WRONG = 2, 5
"""How many of a question's right hits and wrong hits the model reads in one step, at most."""
_MOST_PASSES = 4
_LEARNING_RATE = 1e-3
_FACTOR_LEARNING_RATE = 5e-3
_FIRST_MODEL_FACTOR = 0.25
_WARM_UP = 0.06


class Example(NamedTuple):
    """One question with its hits, of which some are right and some are wrong."""

    query: str
    texts: list[str]
    log_odds: np.ndarray
    """The log-odds of each hit's score from the first ranker."""
    is_right: np.ndarray


def fine_tune(
    examples: Mapping[str, Sequence[Example]],
    model: str,
    questions: int,
    seed: int = 0,
    start: Adapter | None = None,
) -> Adapter:
    """Gives an adapter that has learned from so many questions, drawn from each dataset's examples.

    With `start`, it goes on from that adapter, and keeps its record of what it has seen.
    """
    rng = np.random.default_rng(seed)
    drawn = _drawn(examples, questions, rng)
    network = Network(model)
    import torch

    changes = _attach(network, start.matrices() if start else _blank(network, rng))
    first_factor = _first_factor(drawn)
    model_factor = start.weight * first_factor if start else _FIRST_MODEL_FACTOR
    log_factors = torch.tensor([first_factor, model_factor]).float().log().requires_grad_()
    matrices = [matrix for pair in changes.values() for matrix in pair]
    groups = [{"params": matrices}, {"params": [log_factors], "lr": _FACTOR_LEARNING_RATE}]
    optimizer = torch.optim.Adam(groups, _LEARNING_RATE)
    steps = range(0, len(drawn), _QUESTIONS_A_STEP)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, partial(_share_of_rate, len(steps)))
    for at in tqdm(steps, "Fine-tuning", leave=False, disable=None):
        batch = [_sampled(e, first_factor, rng) for e in drawn[at : at + _QUESTIONS_A_STEP]]
        loss = _loss(network, batch, log_factors.exp())
        if not loss.isfinite():
            raise ModelError(f"Fine-tuning {model} diverged. Try another seed, or another model.")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(matrices, 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    learned = {
        f"{layer}.{part}": matrix.detach().cpu().numpy()
        for layer, pair in changes.items()
        for part, matrix in zip(("up", "down"), pair, strict=True)
    }
    record = {
        "model": model,
        "revision": network.revision,
        "weight": log_factors.detach().diff().exp().item(),
        "fitted_on": start.fitted_on if start else {},
        "digests": start.digests if start else [],
    }
    return Adapter.of(learned, record)


def _drawn(
    examples: Mapping[str, Sequence[Example]], count: int, rng: np.random.Generator
) -> list[Example]:
    """Draws examples in random order. A dataset's share grows with the square root of its size."""
    datasets = [some for some in examples.values() if some]
    if not datasets:
        raise InputError(
            "No question has both evidence and a wrong hit among the first ranker's top hits, so "
            "there is nothing to learn from. Give questions with evidence labels."
        )
    shares = np.sqrt([len(some) for some in datasets])
    drawn = []
    for some, share in zip(datasets, shares / shares.sum(), strict=True):
        size = min(int(np.ceil(count * share)), _MOST_PASSES * len(some))
        drawn += [some[place] for place in np.resize(rng.permutation(len(some)), size).tolist()]
    return [drawn[place] for place in rng.permutation(len(drawn))]


def _first_factor(examples: Sequence[Example]) -> float:
    """Gives the factor that suits the first ranker's log-odds alone, whatever their scale is."""
    gaps = [e.log_odds[~e.is_right] - e.log_odds[e.is_right, None] for e in examples[:500]]

    def loss(log_factor: float) -> float:
        against = (logsumexp(np.exp(log_factor) * gap, axis=1) for gap in gaps)
        return float(sum(np.logaddexp(0, each).mean() for each in against))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 2), method="bounded").x))


def _blank(network: Network, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Gives matrices whose products are zero, so that learning starts from the model as it is."""
    matrices = {}
    for layer, module in network.layers.items():
        rows, columns = module.weight.shape
        matrices[f"{layer}.up"] = np.zeros((rows, _RANK), np.float32)
        down = rng.uniform(-1, 1, (_RANK, columns)) / columns**0.5
        matrices[f"{layer}.down"] = down.astype(np.float32)
    return matrices


def _attach(network: Network, matrices: Mapping[str, np.ndarray]) -> dict[str, tuple[Any, Any]]:
    """Makes each layer add its change to what it gives, and returns the tensors that learn."""

    def changed(up: Any, down: Any, _layer: Any, given: Any, result: Any) -> Any:
        return result + given[0] @ down.T.to(result.dtype) @ up.T.to(result.dtype)

    changes = network.changes(matrices)
    for layer, (up, down) in changes.items():
        hook = partial(changed, up.requires_grad_(), down.requires_grad_())
        network.layers[layer].register_forward_hook(hook)
    return changes


def _share_of_rate(steps: int, step: int) -> float:
    """The learning rate rises at first, and then falls to zero."""
    return min((step + 1) / (_WARM_UP * steps + 1), 1 - step / steps)


class _Sample(NamedTuple):
    """A few of an example's hits, the right ones first."""

    example: Example
    right: np.ndarray
    wrong: np.ndarray
    stands_for: np.ndarray
    """For how many of the example's wrong hits each of `wrong` stands."""


def _sampled(example: Example, first_factor: float, rng: np.random.Generator) -> _Sample:
    """Picks the wrong hits by priority sampling, which favours those that were ranked high."""
    right = rng.permutation(np.flatnonzero(example.is_right))[:_RIGHT]
    wrong = np.flatnonzero(~example.is_right)
    weights = np.exp(first_factor / 2 * example.log_odds[wrong])
    priorities = weights / (1 - rng.random(len(wrong)))
    picked, others = np.split(np.argsort(-priorities), [_WRONG])
    threshold = priorities[others].max(initial=0)
    return _Sample(example, right, wrong[picked], np.maximum(threshold / weights[picked], 1))


def _loss(network: Network, batch: Sequence[_Sample], factors: Any) -> Any:
    """Gives the mean cross-entropy of a softmax over each right hit and all the wrong ones."""
    import torch

    rows = [np.concatenate([sample.right, sample.wrong]) for sample in batch]
    pairs = [
        (sample.example.query, sample.example.texts[row])
        for sample, some in zip(batch, rows, strict=True)
        for row in some
    ]
    by_question = network.logits(pairs).split([len(some) for some in rows])
    losses = []
    for sample, some, logits in zip(batch, rows, by_question, strict=True):
        mixed = factors[0] * torch.tensor(sample.example.log_odds[some]) + factors[1] * logits
        right, wrong = mixed.split([len(sample.right), len(sample.wrong)])
        against = (wrong + torch.tensor(sample.stands_for).log()).logsumexp(0)
        losses.append(torch.nn.functional.softplus(against - right).mean())
    return torch.stack(losses).mean()
