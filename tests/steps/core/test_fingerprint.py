import os
import subprocess
import sys
import threading
from collections import defaultdict

import pytest

import lab
from lab.models.llm import LLMConfig
from lab.ranking.weights import Weights, shipped
from lab.steps.core.fingerprint import cache_key

OPTED_IN = """
import lab

def make(offset):
    def trim(memories, keep=7):
        return memories[: offset + 1], [word for word in "ab" if word in {"a", "b", "c"}]
    return trim

class Base(lab.Step):
    needs = ("memories",)
    gives = "memories"
    @property
    def half(self):
        return self.size / 2

class Mine(Base):
    cached = True
    size: int = 8
    def run(self, tables, context):
        return super().run(self.half * 6)

pipeline = lab.step(make(9), cached=True) >> Mine()
"""


def key_of(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return cache_key(scope["pipeline"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 1", "+ 2"),
        ('"c"}', '"d"}'),
        ("keep=7", "keep=8"),
        ("make(9)", "make(10)"),
        ("int = 8", "int = 9"),
        ("/ 2", "/ 3"),
        ("* 6", "* 7"),
    ],
)
def test_a_step_that_opted_in_is_keyed_by_its_own_lines_and_parameters(old, new):
    assert key_of(OPTED_IN.replace(old, new)) != key_of(OPTED_IN)


def test_comments_and_unrelated_code_do_not_count():
    assert key_of(f"# A note\nOTHER = 3\n{OPTED_IN}") == key_of(OPTED_IN) is not None


@pytest.mark.slow
def test_a_key_is_the_same_in_another_process():
    code = f"{OPTED_IN}\nfrom lab.steps.core.fingerprint import cache_key\n"
    code += "print(cache_key(pipeline >> lab.Rank()))"
    keys = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    }
    assert len(keys) == 1


class OwnBM25(lab.BM25):
    pass


@pytest.mark.parametrize(
    "step",
    [
        lab.step(lambda memories: memories),
        OwnBM25(),
        lab.BM25() + OwnBM25(),
        lab.Dense(encoder=lambda texts: texts),
        lab.Rank(extra_signals=[len]),
        lab.Rank(judge=lambda older, newer: "distinct"),
        lab.External(command="some-program"),
        lab.BM25().with_parameters({"b": defaultdict(float)}),
    ],
    ids=str,
)
def test_whatever_holds_a_users_code_has_no_key(step):
    assert cache_key(step) is None


def test_every_named_pipeline_has_a_key_and_so_have_fitted_weights():
    assert all(cache_key(lab.pipeline(name)) for name in lab.PRESETS)
    weights = Weights(shipped().data)
    before = cache_key(lab.Rank(weights=weights))
    assert len(weights.groups)
    assert cache_key(lab.Rank(weights=weights)) == before is not None
    assert cache_key(lab.Rank(weights=weights.data | {"offset": 9.0})) != before


def test_a_file_parameter_counts_with_its_content(tmp_path):
    step, keys = lab.step(lambda memories, file: memories, cached=True)(file=tmp_path / "w"), set()
    for content in ("1", "2", "1"):
        (tmp_path / "w").write_text(content)
        keys.add(cache_key(step))
    assert len(keys) == 2


def test_how_a_model_is_reached_does_not_count_but_which_model_does():
    plain = cache_key(LLMConfig(model="a"))
    assert plain == cache_key(LLMConfig(model="a", api_key="k", timeout=1, concurrency=2))
    assert plain != cache_key(LLMConfig(model="a", temperature=1))


def test_a_step_with_unreadable_state_is_never_taken_from_the_cache():
    lock = threading.Lock()
    step = lab.step(lambda memories: lock and memories, cached=True)
    assert cache_key(step) != cache_key(step)
