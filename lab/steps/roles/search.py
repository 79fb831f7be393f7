"""The roles of the steps that a store runs at each search: rewriting, retrieving and reranking."""

from abc import abstractmethod
from dataclasses import replace

import pandas as pd

from lab.ranking.search import DEPTH, Ranked, Ranker, Search
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.core.tables import NOTHING, Tables, each_question, from_hits, to_hits


class QuestionRewriter(Step):
    """The role of a step that rewrites each question before anything is ranked."""

    needs = ("questions",)
    gives = "questions"

    @abstractmethod
    def rewrite(self, question: str, context: Context) -> str:
        """Gives the text to search for in place of `question`."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        questions = tables["questions"]
        texts = each_question(questions, lambda q: self.rewrite(q, context), questions["question"])
        return questions.assign(question=texts)


class Retriever(Step):
    """The role of a step that finds the best memories for a question.

    After another ranking step, it ranks only that step's hits. It ranks deep enough for its own
    hits to cite 100 turns.
    """

    needs = ("memories", "questions")
    gives = "hits"

    @abstractmethod
    def ranker(self, context: Context) -> Ranker:
        """Gives a function from a `Search` and a number k to the k best of `search.eligible`."""

    def searches(self, tables: Tables, context: Context) -> list[Search]:
        """Gives a search for each question. Its positions are row numbers of the memories."""
        searches = context.searches(tables["memories"], tables["questions"], self.encoder_used)
        if "hits" not in tables:
            return searches
        first_stage = zip(searches, from_hits(tables["hits"], tables), strict=True)
        return [replace(s, candidates=ranked.positions) for s, ranked in first_stage]

    def rankings(self, tables: Tables, context: Context) -> list[Ranked]:
        """Gives each question's ranking."""
        ranker, sources = self.ranker(context), tables["memories"]["sources"].tolist()
        sources = [[cited] if isinstance(cited, str) else cited for cited in sources]
        share_turns = len({tuple(cited[:1]) for cited in sources}) < len(sources)

        def rank(search: Search) -> Ranked:
            if not search.eligible.any():
                return NOTHING
            depth = DEPTH
            while len((ranked := ranker(search, depth)).positions) == depth and share_turns:
                if len({turn for p in ranked.positions.tolist() for turn in sources[p]}) >= DEPTH:
                    break
                depth *= 2
            return ranked

        return each_question(tables["questions"], rank, self.searches(tables, context))

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        return to_hits(self.rankings(tables, context), tables)


class Reranker(Step):
    """The role of a step that reorders or shortens each question's hits."""

    needs = ("hits", "memories", "questions")
    gives = "hits"

    @abstractmethod
    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        """Gives the hits in their new order, as `ranked.rescored(scores)` does.

        `search.text` is the question, and `search.fetch(ranked.positions)` gives the memories.
        """

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        searches = context.searches(tables["memories"], tables["questions"], self.encoder_used)
        before = from_hits(tables["hits"], tables)
        after = each_question(tables["questions"], self.rerank, searches, before)
        return to_hits(after, tables, signals=True)
