"""Runs the notebooks and saves their outputs: `python -m experiments.refresh_notebooks [01 03]`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
_WIDGET = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.pop("widgets", None)
    NotebookClient(notebook, record_timing=False).execute(cwd=str(FOLDER))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress_bar(output)]
    if not any(_WIDGET in o.get("data", {}) for c in notebook.cells for o in c.get("outputs", [])):
        notebook.metadata.pop("widgets", None)
    nbformat.write(notebook, path)


def _is_progress_bar(output: nbformat.NotebookNode) -> bool:
    """A saved one would stand for ever where it first appeared."""
    return bool(output.output_type == "stream" and output.text.startswith("\r"))


if __name__ == "__main__":
    for found in sorted(FOLDER.glob("*.ipynb")):
        if found.name.startswith(tuple(sys.argv[1:]) or ""):
            print(found.name)
            refresh(found)
