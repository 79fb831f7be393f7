"""Fits and replaces the shipped file from which the static encoder's table is made.

`python -m experiments.static_encoder` needs the suite's datasets, and reads none of their questions
or labels. It fits a projection and a weight for each token, so that the sum of a turn's rows points
where MiniLM's vector of that turn does.

Another fit gives other vectors. Release it under a new encoder name, as stores hold the old ones.
"""

from itertools import chain

import numpy as np
from scipy.sparse import csr_array

import lab
from lab.experiment.execution.cache import cache_folder
from lab.models.encoding import unit_rows
from lab.models.static import table
from lab.models.static.encoder import word_tokenizer
from lab.records import Memory
from lab.steps.core.context import Context

FITTED_ON = ("beam", "friendsqa", "prefeval", "qmsum", "memora", "lifebench")
HELD_OUT = ("locomo", "realtalk")
_MOST_PER_SET = 15_000
_STEPS, _BATCH = 1_000, 256
_RATES = (2e-3, 2e-2, 2e-2)
_DECAY = 0.01


def examples(names: tuple[str, ...], rng: np.random.Generator) -> tuple[csr_array, np.ndarray]:
    """Gives the token counts of some turns of each set, and MiniLM's vectors of those turns."""
    texts: list[str] = []
    for name in names:
        turns = lab.load(name).turns
        said = zip(turns["text"], turns["speaker"], strict=True)
        passages = sorted({Memory(text, speaker=speaker).passage for text, speaker in said if text})
        texts += [passages[place] for place in rng.permutation(len(passages))[:_MOST_PER_SET]]
    tokens = list(map(word_tokenizer(), texts))
    flat, ends = list(chain.from_iterable(tokens)), np.cumsum([0, *map(len, tokens)])
    counts = csr_array((np.ones(len(flat), "f4"), flat, ends), (len(texts), table.SHAPE[0]))
    counts.sum_duplicates()
    return counts, Context(cache=cache_folder()).encoder("minilm").encode(texts)


def zipf_weights() -> np.ndarray:
    """Gives a weight that grows with each token's rank by frequency, from which a fit starts."""
    ranks = np.maximum(np.arange(table.SHAPE[0], dtype=np.float32) - table.FIRST_WORD, 10)
    return np.log1p(ranks / 10) / 8


def fit(
    features: np.ndarray, counts: csr_array, targets: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the projection and the tokens' weights, by Adam on the cosine with the targets.

    A token's log-weight is partly its own and partly linear in its features, so that a token which
    no example has is weighed like those that resemble it.
    """
    projection = np.eye(features.shape[1], targets.shape[1], dtype=np.float32)
    shared, own = np.zeros_like(features[0]), np.zeros_like(features[:, 0])
    parameters, prior = (projection, shared, own), zipf_weights()
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    for step, batch in enumerate(rng.integers(len(targets), size=(_STEPS, _BATCH))):
        used = np.unique(counts[batch].indices)
        bags, wanted = counts[batch][:, used], targets[batch]
        rows = features[used]
        weighted = rows * (prior[used] * np.exp(rows @ shared + own[used]))[:, None]
        sums = bags @ weighted
        vectors = sums @ projection
        norms = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        error = (vectors * np.vecdot(vectors, wanted)[:, None] / norms**2 - wanted) / norms
        of_tokens = np.vecdot(bags.T @ (error @ projection.T), weighted)
        of_own = _DECAY * own
        of_own[used] += of_tokens
        gradients = (sums.T @ error, of_tokens @ rows, of_own)
        for values, gradient, (mean, square), rate in zip(
            parameters, gradients, moments, _RATES, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            spread = np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-6
            values -= rate * (1 - step / _STEPS) * mean / spread
    return projection, prior * np.exp(features @ shared + own)


if __name__ == "__main__":
    rng, features = np.random.default_rng(0), table.token_features()
    projection, weights = fit(features, *examples(FITTED_ON, rng), rng)
    np.savez(table.FIT, projection=projection.astype("f2"), weights=weights.astype("f2"))
    counts, targets = examples(HELD_OUT, rng)
    for label, rows in {
        "Weighted by frequency alone": features[:, :-1] * zipf_weights()[:, None],
        "Fitted": features @ projection * weights[:, None],
    }.items():
        cosines = np.vecdot(unit_rows(counts @ rows, len(targets), label), targets)
        print(f"{label}: the mean cosine with MiniLM on held-out turns is {cosines.mean():.3f}.")
