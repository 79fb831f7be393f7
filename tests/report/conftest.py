import shutil

import pytest

import lab
from tests.experiment.talks import talks
from tests.report import cases

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="session")
def report():
    pipelines = {
        "backward": cases.BACKWARD,
        "forward": cases.FORWARD,
        "lossy": lab.Ingest() >> cases.drop_first >> cases.fixed_order,
        "broken": lab.Ingest() >> cases.broken,
    }
    return lab.compare(pipelines, cases.counting(), ["recall@2", "mrr"], workers=1)


@pytest.fixture(scope="session")
def awkward_report():
    pipelines = dict.fromkeys(cases.AWKWARD, cases.FORWARD)
    pipelines["broken"] = lab.Ingest() >> cases.broken
    return lab.compare(pipelines, cases.awkward(), ["recall@1"], name=cases.MARKUP, workers=1)


@pytest.fixture(scope="session")
def sweep_report():
    grid = ["Ingest", {"BM25": {"k1": {"grid": [0.5, 1, 2, 4]}, "b": {"grid": [0, 1]}}}]
    data = lab.load("sample").subset("bakery")
    return lab.compare({"bm25": "bm25", "swept": grid}, data, ["recall@5"], workers=1)


@pytest.fixture(scope="session")
def grids_report():
    """A 3 x 2 x 2 grid in which one variant fails, beside a grid of other parameters."""
    axes = {"first": [0, 1, 2], "step": [1, 2], "twice": [False, True]}
    skip = {"tests.report.cases:skip": {name: {"grid": values} for name, values in axes.items()}}
    order = {"tests.report.cases:fixed_order": {"reverse": {"grid": [False, True]}}}
    pipelines = {
        "cube": ["Ingest", skip, "tests.report.cases:fixed_order"],
        "line": ["Ingest", order],
    }
    return lab.compare(pipelines, cases.counting(2), ["recall@2"], tune=True, workers=1)


@pytest.fixture(scope="session")
def folds_report():
    return lab.compare(["bm25", "default"], talks(4), ["recall@1"], folds=2, workers=1)


@pytest.fixture(scope="session")
def log_report():
    pipelines = {"forward": cases.FORWARD, "bm25": "bm25"}
    return lab.compare(pipelines, cases.chat_log(), ["recall@1"], workers=1)


@pytest.fixture(scope="session")
def suite_report():
    """Three datasets. On `late`, only the last turn is asked for."""
    counting = cases.counting(4)
    late = lab.load(
        turns=counting.turns, questions=counting.questions.query("category == 'late'"), name="late"
    )
    data = [counting, late, lab.load(cases.counting(6), name="more")]
    pipelines = {
        "backward": cases.BACKWARD,
        "forward": cases.FORWARD,
        "broken": lab.Ingest() >> cases.broken,
    }
    return lab.compare(pipelines, data, ["recall@2", "mrr"], workers=1)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)
