"""The explorer, tables and plots in a real JupyterLab, seen through Chromium."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import lab
from tests.report.cases import AWKWARD

pytestmark = pytest.mark.slow

PATIENCE_MS = 120_000
SAMPLE = """
import lab
report = lab.compare(["cosine", "bm25", "default"], "sample", workers=1)
display(report, report.hits(0, "default", k=4), report.plot())
report.explore(["cosine", "bm25", "default"])
"""
AWKWARD_DATA = """
import lab
from tests.report import cases
report = lab.compare(dict.fromkeys(cases.AWKWARD, cases.FORWARD), cases.awkward(), ["recall@1"])
display(report, report.misses(), report.hits(1), report.by_category())
lab.explore(cases.awkward(), {"forward": cases.FORWARD})
"""
SLOW_STEPS = """
import time, lab
from tests.report import cases
wait = lab.step(lambda memories: time.sleep(0.7) or memories)
slow = lab.Ingest() >> wait >> wait >> wait >> cases.fixed_order
lab.compare({"slow": slow}, cases.counting(1), ["recall@2"], workers=1).explore()
"""
RECORD_PRINTING = """
window.printed = [];
new MutationObserver(() => printed.push(document.querySelector(".jp-OutputArea")?.innerText ?? ""))
    .observe(document.body, { subtree: true, childList: true, characterData: true });
"""


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """The server's folder, address and token."""
    folder = tmp_path_factory.mktemp("jupyter")
    names = ["CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR"]
    env = os.environ | {f"JUPYTER_{name}": str(folder / f".{name}") for name in names}
    env |= {"PYTHONPATH": str(Path(__file__).parents[3]), "IPYTHONDIR": str(folder / ".ipython")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser", "--LabApp.news_url=None"]
    command += ["--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=folder, env=env) as server:
        try:
            while not (pages := list(folder.glob(".RUNTIME_DIR/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(pages[0].with_name(f"jpserver-{server.pid}.json").read_text())
            yield folder, info["url"], info["token"]
        finally:
            server.terminate()


@pytest.fixture
def run_cell(jupyter, browser, tmp_path):
    """Runs code as a notebook's only cell, and gives its output once the explorer shows."""
    folder, url, token = jupyter
    tab = browser.new_page(viewport={"width": 1400, "height": 2200})
    tab.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)

    def run(code):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code.strip())])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, folder / f"{tmp_path.name}.ipynb")
        tab.goto(f"{url}doc/tree/{tmp_path.name}.ipynb?token={token}")
        tab.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        tab.evaluate(RECORD_PRINTING)
        tab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        output = tab.locator(".jp-OutputArea").first
        expect(output.locator(".lab-explorer, :text('Traceback')").first).to_be_visible()
        assert "Traceback" not in output.inner_text()
        return output

    yield run
    tab.screenshot(path=tmp_path / "jupyterlab.png")
    tab.close()


def test_the_explorer_answers_picked_and_typed_questions(run_cell):
    output = run_cell(SAMPLE)
    explorer = output.locator(".lab-explorer")
    expect(output.locator(".jp-RenderedImage img")).to_have_count(1)
    expect(explorer.locator("h4")).to_have_text(["cosine", "bm25", "default"])

    output.get_by_placeholder("Type a question").fill("Who adopted a greyhound?")
    output.get_by_placeholder("Type a question").press("Enter")
    expect(explorer.locator("h3")).to_have_text("Who adopted a greyhound?")
    expect(explorer.locator("summary").first).to_contain_text("greyhound")

    output.get_by_label("Question", exact=True).select_option(index=11)
    expect(explorer.locator("h3")).to_have_text(lab.load("sample").questions["question"][11])
    expect(explorer.locator(".lost").first).to_contain_text(", by ")
    expect(explorer.locator(".evidence").first).to_contain_text("✓ evidence")
    expect(explorer.locator(".origin")).to_contain_text("the run recorded")
    output.get_by_label("Run again for signals").check()
    hit = explorer.locator("section").last.locator(".hit").first
    expect(hit.locator("dl")).to_be_attached()
    hit.locator("summary").first.click()
    expect(hit.locator("dl")).to_be_visible()
    expect(hit.locator(".source")).to_be_visible()

    picked = explorer.locator("h3").inner_text()
    for typed in ("greyhound", ""):
        output.get_by_placeholder("Type a question").fill(typed)
        output.get_by_placeholder("Type a question").press("Enter")
        expect(explorer.locator("h3")).to_have_text(typed or picked)


def test_awkward_text_stays_text(run_cell):
    output = run_cell(AWKWARD_DATA)
    for part in output.locator("table, .lab-explorer").all():
        assert all(text in part.inner_text() for text in AWKWARD)
    assert output.locator("img, #injected, mjx-container").count() == 0
    assert output.page.evaluate("window.ran") is None


def test_a_slow_run_shows_progress_and_survives_a_reload_and_an_interrupt(run_cell):
    output = run_cell(SLOW_STEPS)
    tab = output.page
    tab.evaluate("jupyterapp.commands.execute('docmanager:save')")
    saved = tab.evaluate("JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())")
    assert saved.count("widget-view+json") == 1, "The explorer is the only widget."
    assert re.search(r"Scoring counting: +[1-9]\d?%", " ".join(tab.evaluate("window.printed")))
    tab.reload()
    expect(tab.locator(".lab-explorer h3")).to_have_text("first of c0?")
    assert "model not found" not in tab.inner_text(".jp-OutputArea")

    box, view = output.get_by_placeholder("Type a question"), output.locator(".widget-html")
    box.fill("anything")
    box.press("Enter")
    expect(view).to_have_text("Searching…")
    tab.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
    # Where the kernel serves widgets on another thread, the interrupt leaves the search running.
    expect(view).to_contain_text(re.compile("was stopped|anything"))
    assert "first of c0?" not in view.inner_text()
