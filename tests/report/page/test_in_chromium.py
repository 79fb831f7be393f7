"""The HTML report, as Chromium shows it."""

import io

import numpy as np
import pytest
from PIL import Image

import lab
from tests.report import cases
from tests.report.cases import ARABIC, AWKWARD, MARKUP

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report offline. A script error or a request for anything else fails the test."""
    tab, problems = browser.new_context(offline=True).new_page(), []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("request", lambda sent: sent.url.endswith("/report.html") or problems.append(sent))

    def open_report(report):
        tab.goto(report.save(tmp_path).as_uri())
        return tab

    yield open_report
    tab.screenshot(path=tmp_path / "report.png", full_page=True)
    assert problems == []


def test_a_click_on_a_heading_sorts_and_failures_stay_last(opened, report):
    table = opened(report).get_by_role("table", name="Results")
    orders = []
    for heading in ("mrr", "mrr", "pipeline"):
        table.get_by_role("button", name=heading).click()
        orders.append(table.locator("td:first-child").all_inner_texts())
    assert orders == [
        ["forward", "backward", "lossy", "broken"],
        ["lossy", "backward", "forward", "broken"],
        ["backward", "broken", "forward", "lossy"],
    ]


def test_the_misses_can_be_filtered_and_paged(opened, report):
    tab = opened(report)
    rows = tab.locator("#miss-list tbody tr")
    assert rows.count() == 20
    tab.click("#more")
    assert rows.count() == 40 and tab.is_hidden("#more")
    tab.select_option("[name=stage]", "never stored")
    assert tab.inner_text("#count") == "8 of 40"
    tab.fill("[name=words]", "C3 first")
    (row,) = rows.all_inner_texts()
    assert all(part in row for part in ("first of c3?", "turn number 1", "by drop_first"))


def test_awkward_text_stays_text_in_the_browser(opened, awkward_report):
    tab = opened(awkward_report)
    assert tab.inner_text("h1") == MARKUP
    for part in ("#results", "#miss-list"):
        assert all(text in tab.inner_text(part) for text in AWKWARD)
    assert tab.locator("img, #injected").count() == 0
    assert tab.evaluate("window.ran") is None


def test_the_page_opens_with_the_finding_and_explains_each_term_where_it_stands(opened, report):
    tab = opened(report)
    assert tab.locator("main > *").first.inner_text().startswith("forward leads on counting")
    for name in ("Results", "Losses"):
        table = tab.get_by_role("table", name=name)
        key = table.locator("xpath=../following-sibling::dl[1]")
        assert key.locator("dt").all_inner_texts() == table.locator("th").all_inner_texts()[1:]
    for name in ("Results", "Categories"):
        table = tab.get_by_role("table", name=name)
        notes = table.locator("xpath=../following-sibling::ul[1]/li").all_inner_texts()
        assert set("".join(table.locator("i").all_inner_texts())) <= {note[0] for note in notes}
    stages = tab.locator("[name=stage] option").all_inner_texts()[1:]
    assert stages and set(stages) <= set(tab.locator("#misses dt").all_inner_texts())


@pytest.fixture(scope="module")
def fifty():
    name = "hybrid[encoder=sentence-transformers/all-MiniLM-L6-v2,weight={},method=zscore]"
    pipelines = {name.format(n): [cases.FORWARD, cases.BACKWARD][n % 2] for n in range(50)}
    return lab.compare(pipelines, cases.counting(2), ["recall@2", "mrr"], workers=1)


@pytest.mark.parametrize("width", [1280, 390])
def test_fifty_long_names_are_whole_and_in_view_with_their_scores(opened, fifty, width):
    tab = opened(fifty)
    tab.set_viewport_size({"width": width, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(
        "[...document.querySelectorAll('.scroll')].every(e => e.scrollHeight <= e.clientHeight)"
    )
    table = tab.get_by_role("table", name="Results")
    assert set(table.locator("td:first-child").all_inner_texts()) == set(fifty.run.pipelines)
    name, _, score, *_, last = table.locator("tbody tr").last.locator("td").all()
    assert right_edge(name) <= score.bounding_box()["x"] and right_edge(score) <= width
    last.scroll_into_view_if_needed()
    assert name.bounding_box()["x"] >= 0 and right_edge(name) <= last.bounding_box()["x"]


def right_edge(element):
    box = element.bounding_box()
    return box["x"] + box["width"]


def test_each_grid_has_its_own_heat_map_and_a_failure_is_marked(opened, grids_report):
    cube, line = opened(grids_report).get_by_role("table", name="Sweep").all()
    assert cube.locator(".failed").all_inner_texts() == ["1 of 2 failed"]
    assert cube.locator("td.figure").count() == 6
    assert line.locator("td.figure").all_inner_texts() == ["0.667", "0.333"]


def test_several_datasets_open_with_a_leaderboard(opened, suite_report):
    table = opened(suite_report).get_by_role("table").first
    headings = ["pipeline", "counting", "late", "more", "mean", "Δ mean"]
    assert table.locator("th").all_inner_texts() == headings


def column(tab, place):
    return tab.locator(f"#miss-list td:nth-child({place})").all_inner_texts()


def test_misses_have_dates_and_roles_and_can_be_sorted(opened, log_report):
    tab = opened(log_report)
    assert "t2 · assistant" in tab.inner_text("#miss-list")
    for _ in range(2):
        tab.click("#miss-list button:text-is('Said')")
    assert column(tab, 3) == [f"2024-03-{day:02} 21:30" for day in range(12, 1, -1)]
    tab.click("#miss-list button:text-is('Rank')")
    assert column(tab, 6) == [str(rank) for rank in range(2, 13)]
    tab.click("#miss-list button:text-is('Rank')")
    assert column(tab, 6)[0] == "12"


def test_an_id_finds_only_itself_and_a_long_text_unfolds_whole(opened, log_report):
    tab = opened(log_report)
    tab.fill("[name=words]", "q1")
    assert [text.split("\n")[0] for text in column(tab, 1)] == ["What is the safe's code?"]
    tab.click("#miss-list summary")
    assert tab.inner_text("#miss-list details > p") == cases.LONG_TURN
    tab.fill("[name=words]", "4471")
    assert "code is:\n4471" in tab.locator("#miss-list summary").first.inner_text()


def test_after_back_the_filters_and_the_list_agree(opened, report):
    tab = opened(report)
    tab.select_option("[name=stage]", "never stored")
    tab.fill("[name=words]", "c3")
    tab.goto("about:blank")
    tab.go_back()
    assert (tab.input_value("[name=stage]"), tab.input_value("[name=words]")) == (
        "never stored",
        "c3",
    )
    assert tab.inner_text("#count") == "1 of 40" and len(column(tab, 1)) == 1


def test_arabic_that_starts_with_a_latin_word_reads_from_the_right(opened, log_report):
    text = opened(log_report).locator("#miss-list p", has_text=ARABIC).first
    assert cases.word_order(text) == ARABIC.split()[::-1]


def test_a_dark_theme_darkens_the_page_and_its_charts(opened, report):
    tab = opened(report)
    for scheme, paper in [("light", 255), ("dark", 26)]:
        tab.emulate_media(color_scheme=scheme)
        for part in (tab.locator(".finding"), tab.locator("figure svg").first):
            greys = np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("L"), int)
            assert abs(np.median(greys) - paper) <= 2 and np.ptp(greys) > 150
