import csv
import io
import re
from html import unescape

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lab.report.table.frame import Table
from tests.report.cases import AWKWARD, FORMULA, MARKUP

awkward_text = st.text(st.sampled_from([*"=+-@\t\r\n ,\"'|\\<>&*_`[]()$~!#{}^%", "a", "成"]))


def cells(html):
    return [unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", html)]


@given(awkward_text)
def test_no_cell_of_a_csv_starts_a_formula_and_no_text_is_lost(text):
    table = Table({text: [text], "list": [[text]], "figure": [-1.5]})
    header, row = csv.reader(io.StringIO(table.to_csv(), newline=""))
    assert row[2] == "-1.5"
    for written in (header[0], row[0], row[1]):
        assert not written.lstrip().startswith(tuple("=+-@"))
        assert written in (text, f"'{text}")


@given(awkward_text)
@example("![picture](x) [link](y)")
def test_markdown_renders_back_to_the_same_text(text):
    html = (
        MarkdownIt()
        .enable(["table", "strikethrough"])
        .render(Table({"a": [text], "b": ["end"]}).to_markdown())
    )
    assert cells(html) == [" ".join(text.split()), "end"]


def test_a_notebook_shows_text_as_text():
    html = Table.of(pd.DataFrame({MARKUP: AWKWARD}), title=MARKUP, notes=[MARKUP])._repr_html_()
    assert cells(html) == AWKWARD
    assert "<img" not in html and "mathjax_ignore" in html


def test_the_exports_of_a_run_keep_formulas_as_text(awkward_report, tmp_path):
    awkward_report.save(tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv")
    misses = pd.read_csv(io.StringIO(awkward_report.misses().head(9).to_csv()))
    assert set(summary["dataset"]) == {f"'{FORMULA}"}
    assert f"'{FORMULA}" in set(summary["pipeline"]) & set(misses["text"])


def test_markdown_carries_marks_intervals_notes_and_the_best_in_bold(report):
    text = report.by_category().to_markdown()
    assert re.search(r"forward +\| \*\*1\.000\*\*\\\* \[0\.\d+, 1\.000\]", text) and "Holm" in text
    assert "Holm" not in report.table().to_markdown(notes=False) + report.table().to_latex(
        notes=False
    )


def test_the_options_of_pandas_still_work_and_text_stays_text():
    table = Table({"a_b": ["$x$"], "share": [0.25]})
    assert r"\$x\$ & 0.2 " in table.to_latex(index=False, float_format="%.1f")
    assert r"a\_b" in table.to_markdown(index=False)


@pytest.mark.parametrize(
    ("derive", "shown"),
    [
        (lambda t: t.groupby(["pipeline", "stage"])[["rank"]].max(), "never stored"),
        (lambda t: t.pivot_table(["rank"], "pipeline", "category"), "rank late"),
        (lambda t: t[["answer"]], "answer"),
        (lambda t: t[["text", "text"]], "turn number 1"),
        (lambda t: t.head(0), "question"),
        (lambda t: t.T, "turn_id"),
    ],
)
def test_tables_derived_with_pandas_still_show(report, derive, shown):
    table = derive(report.misses())
    assert shown in table._repr_html_() and shown in table.to_text()


def test_a_long_table_says_how_much_is_not_shown():
    assert "and 940 more rows" in Table({"n": range(1000)})._repr_html_()
