"""The engine against a plain dict, over random histories."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lab.engine import Engine, views
from lab.filters import parse_filter
from lab.records import Change, Memory, Scope
from tests.engine.support import WORDS, day

WORD = st.sampled_from(["red", "green", "blue", "cat", "dog", "fish"])
TEXT = st.lists(WORD, min_size=1, max_size=4).map(" ".join)
SCOPE = st.sampled_from([Scope(user="ann"), Scope(user="bo")])
PICK = st.integers(0, 99)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.save_from, views.SAVE_FROM = views.SAVE_FROM, 3
        self.today, self.model = 0, {}
        self.engine = self.open()

    def open(self):
        return Engine(Path(self.folder.name, "s.db"), encoder=WORDS, clock=lambda: day(self.today))

    def teardown(self):
        views.SAVE_FROM = self.save_from
        self.engine.close()
        self.folder.cleanup()

    def live(self):
        return [key for key, row in self.model.items() if row["until"] is None]

    def pick(self, n):
        return self.live()[n % len(self.live())]

    def new(self, text, scope, n):
        self.today += 1
        row = {"text": text, "scope": scope, "n": n, "since": self.today, "until": None}
        return Memory(text, scope=scope, time=day(self.today), metadata={"n": n}), row

    @rule(text=TEXT, scope=SCOPE, n=st.integers(0, 2))
    def add(self, text, scope, n):
        memory, row = self.new(text, scope, n)
        self.model[self.engine.add([memory])[0].id] = row

    @precondition(live)
    @rule(pick=PICK, text=TEXT, n=st.integers(0, 2))
    def update(self, pick, text, n):
        self.engine.update(self.pick(pick), text=text, metadata={"n": n})
        self.model[self.pick(pick)].update(text=text, n=n)

    @precondition(live)
    @rule(pick=PICK)
    def delete(self, pick):
        self.engine.delete(self.pick(pick))
        del self.model[self.pick(pick)]

    @precondition(live)
    @rule(pick=PICK, text=TEXT)
    def supersede(self, pick, text):
        old = self.pick(pick)
        memory, row = self.new(text, self.model[old]["scope"], 0)
        self.model[self.engine.apply([Change("supersede", (old,), memory)])[0].id] = row
        self.model[old]["until"] = self.today

    @rule(scope=SCOPE)
    def erase(self, scope):
        self.engine.erase(scope)
        self.model = {key: row for key, row in self.model.items() if row["scope"] != scope}

    @rule()
    def reopen(self):
        self.engine.close()
        self.engine = self.open()

    @rule(word=WORD, scope=SCOPE, least=st.integers(0, 2), ago=st.none() | st.integers(0, 5))
    def search(self, word, scope, least, ago):
        then = self.today - (ago or 0)
        admitted = {
            key: row["text"]
            for key, row in self.model.items()
            if row["scope"] == scope
            and row["n"] >= least
            and row["since"] <= then < (row["until"] or then + 1)
        }
        options = {"where": parse_filter({"n": {"gte": least}}), "limit": 99}
        options["as_of"] = None if ago is None else day(then)

        def found(ranker):
            hits = self.engine.search(word, scope, ranker=ranker, **options)
            return {hit.memory.id: hit.memory.text for hit in hits}, hits

        assert found("default")[0] == admitted
        assert found("bm25")[0] == {key: text for key, text in admitted.items() if word in text}
        cosines = sorted(
            float(WORDS.encode([t])[0] @ WORDS.encode([word])[0]) for t in admitted.values()
        )
        scores = [hit.score for hit in reversed(found("cosine")[1])]
        assert all(abs(a - b) < 1e-5 for a, b in zip(scores, cosines, strict=True))

    @invariant()
    def lists_what_is_live(self):
        listed = [(memory.id, memory.text) for memory in self.engine.select()]
        assert listed == [(key, self.model[key]["text"]) for key in self.live()]


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=30, stateful_step_count=40)
