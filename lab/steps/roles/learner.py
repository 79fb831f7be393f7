"""The role of steps that learn from labelled questions, which goes with any other role."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from types import FunctionType
from typing import Any, Self

import pandas as pd

from lab.provenance import note_use
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables

_APPLYING = ("run", "sample", "make", "plan", "rewrite", "ranker", "rerank", "answer")
"""The methods of the roles, in which a step applies what it has learned."""


class Learner(Step):
    """The role of a step that `lab.fit` and `folds` can fit. Subclass it beside another role."""

    _fitted_on: Mapping[str, Sequence[str]] = {}
    _digests: Sequence[str] = ()

    @abstractmethod
    def examples(self, tables: Tables, labelled: pd.DataFrame, context: Context) -> list[Any]:
        """Gives what it learns from in one conversation. Only `labelled` has the labels."""

    @abstractmethod
    def fitted(self, examples: Mapping[str, Sequence[Any]], seed: int = 0) -> Self:
        """Gives a copy of the step that is fitted on the examples, which come by dataset."""

    @property
    def fitted_on(self) -> Mapping[str, Sequence[str]]:
        """The ids of the conversations that it has learned from, by dataset.

        `lab.fit` keeps this for you. Override it if the step loads what it learned from a file.
        """
        return self._fitted_on

    @property
    def digests(self) -> Sequence[str]:
        """Digests of those conversations' words, by which a renamed copy of one is recognised."""
        return self._digests

    def having_seen(self, fitted_on: Mapping[str, Sequence[str]], digests: Sequence[str]) -> Self:
        """Gives a copy that records having learned from these conversations too."""
        copy, known = self.model_copy(), self._fitted_on
        copy._fitted_on = {
            name: sorted({*known.get(name, ()), *fitted_on.get(name, ())})
            for name in {**known, **fitted_on}
        }
        copy._digests = sorted({*self._digests, *digests})
        return copy

    def from_scratch(self) -> Self:
        """Gives a copy whose fitting builds on nothing that it learned from `fitted_on`."""
        copy = self.model_copy()
        copy._fitted_on, copy._digests = {}, ()
        return copy

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Makes each use of the step known to the experiment, also a call from another step."""
        super().__pydantic_init_subclass__(**options)
        for name in _APPLYING:
            if isinstance(method := vars(cls).get(name), FunctionType):
                setattr(cls, name, _noting_use(method))


def _noting_use(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def noting(self: Learner, *arguments: Any, **named: Any) -> Any:
        note_use(self.fitted_on, self.digests)
        return method(self, *arguments, **named)

    return noting
