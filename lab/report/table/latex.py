"""Writes text and tables as LaTeX, in which a user's text stays text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from lab.report.formatting import visible
from lab.report.table.columns import Cell, Column

_WRAPPED = 30
"""A column of text whose longest cell has more characters than this is wrapped."""
_SIGNS = (
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {"Δ": r"$\Delta$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
)
_EVERY_ENGINE = "ßæÆœŒøØłŁı¡¿§–—‘’“”…"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_LIGATURE = re.compile(r"([-',])(?=\1)")


def for_latex(text: str) -> str:
    """Escapes text on one line.

    pdfLaTeX stops at a character that it has no font for. So XeLaTeX and LuaLaTeX get such
    characters as they are, and pdfLaTeX gets their code points.
    """
    line = unicodedata.normalize("NFC", visible(" ".join(text.split())))
    parts = []
    for plain, characters in groupby(line, _is_plain):
        run = "".join(characters)
        if plain:
            parts.append(_LIGATURE.sub(r"\1{}", run.translate(str.maketrans(_SIGNS))))
        else:
            codes = r"\allowbreak".join(map(_stand_in, run))
            parts.append(rf"{{\ifdefined\Umathcode {run}\else{codes}\fi}}")
    # At the start of a row, these would be read as part of the line break before it.
    return "{}" * line.startswith(("[", "*")) + "".join(parts)


def _is_plain(character: str) -> bool:
    if character.isascii() or character in _SIGNS or character in _EVERY_ENGINE:
        return True
    return character < "\u0180" and bool(
        _ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    )


def _stand_in(character: str) -> str:
    base = unicodedata.normalize("NFD", character)[0]
    return f"{{{base}}}" if base.isascii() and base.isalpha() else f"{{[U+{ord(character):04X}]}}"


def tabular(columns: Sequence[Column], groups: Mapping[str, Sequence[str]]) -> str:
    """Writes a booktabs table, with the best scores in bold and each interval below its score.

    `groups` maps a column's name to the heading that it shares with its neighbours, and its own.
    """
    lines = [
        r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit the line.",
        r"{\providecommand{\resizebox}[3]{#3}\noindent",
        r"\def\ci#1#2{\begin{tabular}[t]{@{}c@{}}#1\\[-3pt]\scriptsize #2\end{tabular}}%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(map(_alignment, columns))}}}",
        r"\toprule",
        *_headings(columns, groups),
        r"\midrule",
        *_body(columns),
        r"\bottomrule",
        r"\end{tabular}}}",
    ]
    return "\n".join(lines)


def _length(text: str) -> int:
    """Counts characters as pdfLaTeX sets them, where a code point takes eight."""
    return sum(1 if _is_plain(character) else 8 for character in text)


def _is_wrapped(column: Column) -> bool:
    return not column.numeric and any(_length(cell.text) > _WRAPPED for cell in column.cells)


def _alignment(column: Column) -> str:
    return "c" if column.scores else "r" if column.numeric else "l"


def _headings(columns: Sequence[Column], groups: Mapping[str, Sequence[str]]) -> Iterator[str]:
    pairs = [groups.get(column.name, ("", column.heading)) for column in columns]
    shared, rules, start = [], [], 1
    for group, members in groupby(group for group, _ in pairs):
        size = len(list(members))
        shared.append(rf"\multicolumn{{{size}}}{{c}}{{{for_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + size - 1}}}"] * bool(group)
        start += size
    if rules:
        yield _row(shared) + " " + " ".join(rules)
    yield _row([for_latex(heading) for _, heading in pairs])


def _body(columns: Sequence[Column]) -> Iterator[str]:
    wrapped = list(map(_is_wrapped, columns))
    datasets = next((column.cells for column in columns if column.name == "dataset"), [])
    for place, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        if datasets and place and datasets[place].text != datasets[place - 1].text:
            yield r"\midrule"
        yield _row([_cell(cell, wrap) for cell, wrap in zip(row, wrapped, strict=True)])


def _cell(cell: Cell, wrapped: bool) -> str:
    if wrapped:
        parts = re.findall(r".{1,24}(?:[ ,/]|(?=\[)|$)|.{1,24}", " ".join(cell.text.split()))
        text = r"\allowbreak{}".join(for_latex(part) + " " * part.endswith(" ") for part in parts)
        return rf"\parbox[t]{{5cm}}{{\raggedright {text}\strut}}"
    text = for_latex(cell.text) if isinstance(cell.value, str) else _figure(cell.text)
    text = rf"\textbf{{{text}}}" if cell.best else text
    if cell.marks:  # They hang to the right, so that the scores line up.
        text += rf"\makebox[0pt][l]{{{for_latex(cell.marks).removeprefix('{}')}}}"
    if cell.interval:
        return rf"\ci{{{text}}}{{{_figure(cell.interval).removeprefix('{}')}}}"
    return text


def _figure(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", for_latex(text))


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
