import bm25s
import numpy as np
import pytest

import lab
from lab.engine import Engine
from lab.ranking.basic import Bm25, fuse
from lab.ranking.search import Ranked
from lab.records import Memory
from lab.text.words import terms
from tests.engine.support import WORDS


def test_bm25_agrees_with_bm25s():
    data = lab.load("sample")
    texts = [text.replace(":", "") for text in data.turns["text"]]
    engine = Engine(encoder=WORDS)
    engine.add([Memory(text, id=str(n)) for n, text in enumerate(texts)])
    oracle = bm25s.BM25(k1=1.4, b=0.6, method="lucene")
    oracle.index([terms(text) for text in texts], show_progress=False)
    for question in data.questions["question"]:
        ours = np.zeros(len(texts))
        for hit in engine.search(question, ranker=Bm25(1.4, 0.6), limit=999):
            ours[int(hit.memory.id)] = hit.score
        assert ours == pytest.approx(oracle.get_scores(list(set(terms(question)))), abs=1e-4)


def test_reciprocal_rank_fusion_by_hand():
    a, b = Ranked(np.array([5, 6]), np.array([9.0, 1])), Ranked(np.array([6]), np.array([0.1]))
    fused = fuse([a, b], [1, 2], "rrf")
    assert fused.positions.tolist() == [6, 5]
    assert fused.scores == pytest.approx([1 / 62 + 2 / 61, 1 / 61])


def test_fusion_by_deviations_ignores_each_lists_scale():
    a, b = Ranked(np.array([1, 2, 3]), np.array([3.0, 2, 1])), Ranked(np.array([3]), np.ones(1))
    plain, scaled = (fuse([a, b._replace(scores=b.scores * n)], [1, 1], "zscore") for n in (1, 500))
    assert plain.positions.tolist() == [3, 1, 2]
    assert plain.scores == pytest.approx(scaled.scores)
