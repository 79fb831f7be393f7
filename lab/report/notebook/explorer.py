"""A notebook widget: pick or type a question, and see what each pipeline retrieves for it."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
from markupsafe import escape

from lab.errors import LabError
from lab.report.formatting import isolated, shorten
from lab.report.notebook.side_by_side import side_by_side
from lab.report.notebook.sources import Recorded, Source, View


class Explorer(widgets.VBox):
    """A widget that shows each pipeline's hits for a question that you pick or type.

    `lab.explore` and `Report.explore` make one. Set `conversation.value`, `question.value`,
    `query.value` or `signals.value` to drive it from code.
    """

    def __init__(self, source: Source, k: int = 10) -> None:
        self._source, self._k = source, k
        wide = {"layout": {"flex": "1 1 280px", "min_width": "0"}}
        self.conversation = widgets.Dropdown(
            options=[
                (_label(name, 60) or "All, as one store", name) for name in source.conversations
            ],
            description="Conversation",
            style={"description_width": "initial"},
            layout={"max_width": "98%"},
        )
        self.question = widgets.Dropdown(description="Question", **wide)
        self.query = widgets.Text(
            placeholder="Type a question, then press Enter", continuous_update=False, **wide
        )
        self.signals = widgets.Checkbox(
            description="Run again for signals",
            indent=False,
            layout={"width": "auto", "display": None if isinstance(source, Recorded) else "none"},
        )
        self.view = widgets.HTML()
        controls = [self.conversation, self.question, self.query, self.signals]
        super().__init__([widgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.view])
        self._changing = False
        self.conversation.observe(self._after(self._open), "value")
        self.question.observe(self._after(self._pick), "value")
        self.query.observe(self._after(self._type), "value")
        self.signals.observe(self._after(lambda: None), "value")
        self._after(self._open)(None)

    def _after(self, settle: Callable[[], None]) -> Callable[[Any], None]:
        """Returns an observer that lets `settle` set the other controls, then shows the hits."""

        def observer(_: Any) -> None:
            if self._changing:
                return
            self._changing = True
            try:
                self.view.value = ""
                settle()
            finally:
                self._changing = False
            self._show()

        return observer

    def _open(self) -> None:
        asked = self._source.questions(self.conversation.value)
        pairs = zip(asked["question"], asked["question_id"], strict=True)
        self.question.layout.display = None if len(asked) else "none"
        self.question.value = None
        self.question.options = [(f"{key}: {_label(text, 120)}", key) for text, key in pairs]
        self._last_picked = 0 if len(asked) else None
        self._type()

    def _pick(self) -> None:
        self.query.value, self._last_picked = "", self.question.index

    def _type(self) -> None:
        """A typed question replaces the picked one, which is back once the box is empty."""
        self.question.index = None if self.query.value.strip() else self._last_picked

    def _show(self) -> None:
        self.view.value = "<i>Searching…</i>"
        shown = "<i>The search was stopped. Pick or type a question to search again.</i>"
        try:
            view = self._find()
            shown = side_by_side(view, self._k) if view else ""
        except LabError as error:
            shown = f'<i class="tex2jax_ignore mathjax_ignore">{escape(str(error))}</i>'
        except KeyboardInterrupt:
            pass  # The view says so, and the widget goes on working.
        finally:
            self.view.value = shown

    def _find(self) -> View | None:
        conversation = self.conversation.value
        if self.query.value.strip():
            return self._source.typed(conversation, self.query.value)
        if self.question.value is None:
            return None
        return self._source.picked(conversation, self.question.value, self.signals.value)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Adds the first view as plain HTML, for a notebook that is read without a kernel."""
        return dict(super()._repr_mimebundle_(**options), **{"text/html": self.view.value})

    def __repr__(self) -> str:
        names = ", ".join(self._source.pipelines)
        return f"<Explorer of {self._source.name}: {names}. Run this cell.>"


def _label(text: str, width: int) -> str:
    return isolated(shorten(text, width))
