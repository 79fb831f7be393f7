import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
WIDGET = "application/vnd.jupyter.widget"
MACHINE_PATH = re.compile(
    r"(?<![\w.:/<>-])(/(home|Users|root|tmp|var|work|opt|mnt|usr|private)/|[A-Z]:\\Users)"
)

each_notebook = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem
)


def read(path):
    return nbformat.read(path, as_version=4)


def texts(notebook):
    yield str(notebook.metadata)
    for cell in notebook.cells:
        yield cell.source
        for output in cell.get("outputs", []):
            yield output.get("text", "")
            yield from (v for k, v in output.get("data", {}).items() if k.startswith("text/"))


@each_notebook
def test_a_notebook_is_readable_unrun(path):
    notebook = read(path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    assert notebook.cells[0].source.startswith("# ")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert outputs and not [output for output in outputs if output.output_type == "error"]
    assert path.stat().st_size < 1_000_000


@each_notebook
def test_a_notebook_holds_no_path_of_a_machine(path):
    assert [text for text in texts(read(path)) if MACHINE_PATH.search(text)] == []


@each_notebook
def test_a_notebooks_links_lead_to_files(path):
    prose = " ".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [link for link in links if not (FOLDER / link).exists()] == []


@each_notebook
def test_each_saved_widget_has_its_model(path):
    notebook = read(path)
    outputs = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    shown = {
        data[f"{WIDGET}-view+json"]["model_id"] for data in outputs if f"{WIDGET}-view+json" in data
    }
    saved = notebook.metadata.get("widgets", {}).get(f"{WIDGET}-state+json", {}).get("state", {})
    assert shown <= set(saved)


@pytest.mark.parametrize("number", ["04", "06", "08"])
def test_a_notebook_computes_the_answer_to_its_question(number):
    cells = read(next(FOLDER.glob(f"{number}_*"))).cells
    place = next(n for n, cell in enumerate(cells) if cell.source.startswith("## The answer"))
    assert re.search(r"\d\.\d\d", cells[place + 1].outputs[0].text)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_without_the_benchmarks(path, tmp_path, monkeypatch):
    monkeypatch.delenv("LAB_DATA", raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for folder in (FOLDER, FOLDER.with_name("experiments")):
        shutil.copytree(folder, tmp_path / folder.name)
    notebook = read(path)
    NotebookClient(notebook, timeout=600, kernel_name="python3").execute(
        cwd=str(tmp_path / FOLDER.name)
    )
    assert any(cell.get("outputs") for cell in notebook.cells)
    assert not any(">failed<" in text for text in texts(notebook)), "A table shows a failure."
