import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest

import lab
from lab.experiment.record.run import TABLES, Run
from lab.ranking.weights import shipped
from lab.report.page import miss_list
from lab.report.page.html import page
from lab.report.page.private_paths import without_folders
from tests.experiment.talks import write_talks
from tests.report.cases import AWKWARD, FORWARD, counting


def test_the_page_states_its_method_and_links_to_nothing_outside(report):
    html, record = page(report.run), report.run.record
    assert record["datasets"]["counting"]["checksum"] in html
    assert f"pandas {record['packages']['pandas']}" in html
    assert "Excluded: 1 " in html
    assert not re.search(r'(?:src|href)="(?!#|data:)|url\((?!#)|@import', html)


def test_the_page_holds_no_markup_of_the_data(awkward_report):
    html = page(awkward_report.run)
    attributes, parser = [], HTMLParser()
    parser.handle_starttag = lambda _, found: attributes.extend(found)
    parser.feed(html)
    assert "<img" not in html and ("id", "results") in attributes
    assert not any("injected" in f"{name}{value}" for name, value in attributes if name != "title")
    assert html.count("</script>") == 2


def test_a_sweep_gets_a_heat_map_and_a_cut_list_says_so(sweep_report, monkeypatch):
    monkeypatch.setattr(miss_list, "MISSES", 7)
    html = page(sweep_report.run)
    assert "recall@5 of swept" in html
    assert "the first 7 of" in html


def chart_labels(run):
    """Returns the set of texts in each chart. A chart that is not well-formed XML raises."""
    charts = re.findall(r"<svg.*?</svg>", page(run), re.DOTALL)
    return [
        {label.text for label in ElementTree.fromstring(chart).iterfind(".//{*}text")}
        for chart in charts
    ]


def test_the_charts_hold_names_as_text(awkward_report):
    scores, recall, *_ = chart_labels(awkward_report.run)
    assert scores >= set(AWKWARD[1:]) and recall >= set(AWKWARD[1:])
    assert any(label.startswith("</script>") for label in scores)


def test_with_many_pipelines_the_score_charts_name_the_baseline_and_five_more(sweep_report):
    for labels in chart_labels(sweep_report.run)[:2]:
        named = labels.intersection(sweep_report.run.pipelines)
        assert len(named) == 6 and "bm25" in named


def test_the_page_is_the_same_whatever_the_users_matplotlib_settings(report):
    usual = page(report.run)
    with mpl.rc_context({"svg.fonttype": "path", "text.usetex": True, "axes.grid": True}):
        assert page(report.run) == usual


def test_control_characters_in_names_do_not_reach_the_charts():
    report = lab.compare({"a\x1b\nb": FORWARD}, counting(1), ["recall@2"], workers=1)
    assert "a b" in chart_labels(report.run)[0]


@pytest.mark.parametrize(
    ("use", "unneeded"),
    [
        ("str(report)", {"matplotlib", "ipywidgets", "networkx"}),
        ("report.save('.')", {"matplotlib.pyplot", "ipywidgets", "networkx"}),
    ],
)
def test_a_report_loads_only_the_libraries_that_it_needs(report, tmp_path, use, unneeded):
    report.save(tmp_path)
    code = f"import lab, sys; report = lab.Report.open('.'); {use}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert unneeded.isdisjoint(loaded.split())


@pytest.mark.parametrize("folder", ["plain", "Ann Lee's files"])
def test_the_page_holds_no_folder_of_the_sender(tmp_path, monkeypatch, folder):
    home = tmp_path / "private" / folder
    write_talks(home / "talks")
    files = [home / side / "weights.json" for side in "ab"]
    for file in files:
        file.parent.mkdir()
        shipped().save(file)

    @lab.step
    def reads_a_file(memories):
        return pd.read_csv(home / "gone.csv")

    pipelines = {
        "w": ["Ingest", {"Rank": {"weights": {"grid": list(map(str, files))}}}],
        "lost": lab.Ingest() >> reads_a_file >> lab.BM25(),
    }
    monkeypatch.setattr(sys, "argv", ["lab", "eval", str(home / "talks"), f"--out={home}/out"])
    html = page(lab.compare(pipelines, home / "talks", ["recall@1"], workers=1).run)
    assert not re.search(f"{tmp_path.name}|private|Lee", html)
    assert all(
        end in html for end in ("…/talks", "…/gone.csv", "…1/weights.json", "…2/weights.json")
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"no file C:\Users\ann\w.json here", "no file …/w.json here"),
        ("http://127.0.0.1:80/v1/chat and org/model and 2 frames/s", None),
    ],
)
def test_paths_of_any_system_are_cut_and_addresses_stay(report, text, shown):
    run = Run(
        report.run.record | {"notes": [text]}, {name: report.run.arrow(name) for name in TABLES}
    )
    assert without_folders(run).record["notes"] == [shown or text]
