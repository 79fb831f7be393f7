import re
import shutil
import subprocess

import pytest
from hypothesis import given

import lab
from lab.data.cards import cards
from lab.report.table import Table
from lab.report.table.latex import for_latex
from tests.report import cases
from tests.report.table.test_frame import awkward_text

HOSTILE = [
    r"\input{no-such-file}",
    r"\end{tabular}\\ & #1 %",
    "[5pt] a--b",
    "*$x^2_i$ ~ <b>|",
    "} {",
    "^^41 \x1b\u202e",
]
FOREIGN = [cases.CHINESE, cases.ARABIC, "naïve ą ð « 🙂 и", "x[" + "k1=0.9,b_b=0.4," * 6 + "]"]


@given(awkward_text)
def test_latex_holds_no_active_character_of_the_text(text):
    ours = r"{\\ifdefined\\Umathcode 成+\\else.*?\\fi}|\$\\sim\$|\\texttt{\\char34}"
    ours += r"|\\text\w+{}|\\[^\\]|{}"
    assert re.fullmatch(r"[^\\$%#&_^~{}]*", re.sub(ours, "", for_latex(text)))


def test_it_has_booktabs_rules_and_each_datasets_best_in_bold(suite_report):
    latex = suite_report.table("recall@2", intervals=False).to_latex()
    assert re.findall(r"\\(\w+)rule", latex) == ["top", "mid", "mid", "mid", "bottom"]
    bold = re.findall(r"^(\w+) & (\w+) & \d+ & \\textbf", latex, re.MULTILINE)
    assert bold == [("counting", "forward"), ("late", "backward"), ("more", "forward")]


def test_where_lower_is_better_the_lowest_is_bold():
    scores = Table({"m": [0.5, 0.25], "m_low": 0, "m_high": 1, "m_p": 1})
    assert r"\textbf{0.250}" in Table.of(scores, lower_is_better=["m"]).to_latex()


def compiled(folder, body, packages="booktabs", bibtex=""):
    """Runs a real LaTeX, and returns the text of the PDF, without spaces, and the log."""
    if not all(map(shutil.which, ["pdflatex", "pdftotext"])):
        pytest.skip("needs pdflatex and pdftotext on PATH")
    (folder / "data.bib").write_text(bibtex, "utf-8")
    body += r"\bibliographystyle{plain}\bibliography{data}" * bool(bibtex)
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}\n", "utf-8")
    latex = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    for command in [latex, *[["bibtex", "paper"], latex, latex] * bool(bibtex)]:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0 and "Warning--" not in done.stdout, done.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", "-raw", "paper.pdf", "-"], cwd=folder)
    return "".join(text.decode(errors="replace").split()), done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_hostile_names_compile_and_stay_text(tmp_path, packages):
    pipelines = dict.fromkeys(HOSTILE, cases.FORWARD) | dict.fromkeys(FOREIGN, cases.BACKWARD)
    pipelines["broken"] = lab.Ingest() >> cases.broken
    data = [lab.load(cases.counting(2), name=HOSTILE[1]), cases.awkward()]
    report = lab.compare(pipelines, data, ["recall@2", "mrr"], workers=1)
    tables = [report.table(), report.table(layout="wide", differences=True), report.leaderboard()]
    tables += [report.by_category(), report.misses().head(9), report.hits(0).head(3)]
    body = "\n\\clearpage\n".join([*(table.to_latex() for table in tables), report.methods(True)])
    text, _ = compiled(tmp_path, body, packages)
    for shown in (r"\input{no-such-file}", r"\end{tabular}\\&#1%", "[5pt]a--b", "}{", "[U+6210]"):
        assert shown in text
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


@pytest.mark.slow
def test_the_methods_cite_every_cards_entry(tmp_path, suite_report):
    record = suite_report.run.record
    citations = dict.fromkeys(card.citation for card in cards().values() if card.citation)
    texts = []
    for citation in [*citations, "Own & Co. (2026), 100% {ours"]:
        datasets = {
            name: data | {"citation": citation} for name, data in record["datasets"].items()
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(record, "datasets", datasets)
            texts.append((suite_report.methods(latex=True), suite_report.bibtex()))
    methods, entries = ("\n\n".join(parts) for parts in zip(*texts, strict=True))
    text, log = compiled(tmp_path, methods, bibtex=entries)
    assert "undefined" not in log and "AdyashaMaharana" in text and "100%" in text
