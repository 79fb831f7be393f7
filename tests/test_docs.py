import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from typer.main import get_command

import lab
from lab.cli import build

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^(<!-- not run -->\n+)?```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def read(page):
    return page.read_text(encoding="utf-8")


def manual():
    return "\n".join(map(read, PAGES[1:]))


def script(text):
    """A page's examples as one program, each on the line that it has in the page."""
    program = ""
    for example in EXAMPLE.finditer(text):
        if not example[1]:
            program += "\n" * (text.count("\n", 0, example.start(2)) - program.count("\n"))
            program += example[2]
    return program


def commands(command, words="lab"):
    if not hasattr(command, "commands"):
        return [words]
    return [
        found
        for name, below in command.commands.items()
        if not below.hidden
        for found in commands(below, f"{words} {name}")
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unnamed(names):
    text = manual()
    return [name for name in names if not re.search(rf"\b{name}\b", text)]


def test_examples_keep_their_lines_and_marked_ones_are_left_out():
    page = "# T\n```python\na = 1\n```\n<!-- not run -->\n```python\nb\n```\n```python\nc\n```\n"
    assert script(page) == "\n\na = 1\n\n\n\n\n\n\nc\n"


def test_every_command_is_in_the_manual():
    names = commands(get_command(build()))
    assert "lab eval" in names
    assert unnamed(names) == []


def test_every_step_is_in_the_manual():
    names = [name for name in dir(lab) if name[0].isupper()]
    assert "Ingest" in names
    assert unnamed(names) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for path, anchor in LINK.findall(CODE.sub("", read(page))):
        target = page.parent / unquote(path) if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if script(read(page))], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run(page, tmp_path):
    program, folder = tmp_path / f"{page.stem}_examples.py", tmp_path / "empty"
    program.write_text(script(read(page)), encoding="utf-8")
    folder.mkdir()
    done = subprocess.run(
        [sys.executable, program],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "LAB_DATA"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-4000:]
