import shutil

import pytest

import lab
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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)
