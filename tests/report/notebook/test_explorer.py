import re
from html import unescape

import pandas as pd
import pytest

import lab
from lab.report.notebook.searching import Searcher
from tests.report import cases


def shown(explorer):
    html = explorer.view.value.rpartition("</style>")[2].replace("<wbr>", "")
    return " ".join(unescape(re.sub("<title>.*?</title>|<[^>]+>", " ", html)).split())


def test_it_opens_on_the_first_question_and_says_where_a_miss_was_lost(report):
    text = shown(report.explore("backward", "forward", "lossy", "broken"))
    assert text.startswith("first of c0?")
    assert "backward ✗ t1: ranked too low (rank 12), by fixed_order" in text
    assert "forward ✓ t1: rank 1" in text and "1 ✓ evidence" in text
    assert "lossy ✗ t1: never stored, by drop_first" in text
    assert "broken In conversation 'c0': broken failed: RuntimeError: no luck" in text


def test_picking_and_typing_take_turns(report):
    explorer = report.explore()
    explorer.conversation.value = "c2"
    assert shown(explorer).startswith("first of c2?")
    explorer.query.value = "anything"
    assert shown(explorer).startswith("anything") and "Evidence" not in shown(explorer)
    explorer.conversation.value = ""
    assert "c7/t12" in shown(explorer)
    explorer.conversation.value = "c1"
    explorer.question.value = "last"
    assert shown(explorer).startswith("last of c1?") and explorer.query.value == ""


def test_it_needs_no_questions_and_shows_signals_and_neighbours():
    turns = lab.load("sample").subset("bakery").turns.head(14)
    explorer = lab.explore(lab.load(turns=turns), k=1)
    assert explorer.view.value == ""
    explorer.query.value = "Which marathon did Tom sign up for?"
    assert re.search(
        r"Tom · .*? Brutal.*s1:7 · Nadia .*? Somewhere.*meaning cosine \d", shown(explorer)
    )


def test_a_reopened_report_can_be_explored(sweep_report, tmp_path):
    sweep_report.save(tmp_path)
    explorer = lab.Report.open(tmp_path).explore()
    assert explorer.view.value.count("<h4") == 6
    assert sweep_report.questions["question"][0] in shown(explorer)


def test_awkward_text_stays_text():
    explorer = lab.explore(cases.awkward(), dict.fromkeys(cases.AWKWARD, cases.FORWARD))
    assert "<img" not in explorer.view.value
    assert all(text in shown(explorer) for text in cases.AWKWARD)


def verdicts(explorer):
    """For each pipeline, whether the question's first piece of evidence is shown as found."""
    fates = re.findall(r'class="fates">\s*<p class="(\w+)"', explorer.view.value)
    return [fate == "found" for fate in fates]


def agrees_with_the_misses(report, name, recorded, **options):
    missed = report.misses(name).query(f"seed == {recorded}")
    missed = set(
        missed[["conversation_id", "question_id", "turn_id"]].itertuples(index=False, name=None)
    )
    explorer = report.explore(name, **options)
    for question in report.questions.itertuples():
        explorer.conversation.value = question.conversation_id
        explorer.question.value = question.question_id
        key = (question.conversation_id, question.question_id, question.evidence[0])
        assert verdicts(explorer) == [key not in missed]
    return 0 < len(missed) < len(report.questions)


def test_it_shows_the_recorded_seed():
    pipelines = {"luck": lab.Ingest() >> cases.shuffled}
    report = lab.compare(pipelines, cases.counting(3), ["recall@6"], seeds=[7, 8], workers=1)
    assert agrees_with_the_misses(report, "luck", 7)
    assert agrees_with_the_misses(report, "luck", 8, seed=8)


def test_it_shows_each_folds_hits_and_their_signals(folds_report):
    explorer = folds_report.explore("default")
    scores = re.findall(r"</b> · (-?\d\.\d+)", explorer.view.value)
    assert scores == [f"{score:.3f}" for score in folds_report.hits(0, "default")["score"]]
    assert "<dl>" not in explorer.view.value
    explorer.signals.value = True
    assert re.search(r"meaning cosine \d", shown(explorer))


def test_an_edited_step_changes_only_what_is_typed():
    settings = {"reverse": False}

    @lab.step
    def edited(memories, questions):
        return cases.fixed_order.function(memories, questions, settings["reverse"])

    report = lab.compare({"e": lab.Ingest() >> edited}, cases.counting(1), ["recall@2"], workers=1)
    settings["reverse"] = True
    assert agrees_with_the_misses(report, "e", 0)
    explorer = report.explore()
    explorer.signals.value = True
    assert verdicts(explorer) == [True] and "give other hits" in shown(explorer)
    explorer.query.value = "anything"
    assert re.search("not from the run.* e 1 · 11.0 · t12", shown(explorer))


def test_a_reopened_run_needs_neither_its_data_nor_its_steps(report, tmp_path):
    report.save(tmp_path)
    explorer = lab.Report.open(tmp_path).explore()
    assert shown(explorer) == shown(report.explore())
    explorer.query.value = "anything"
    assert "made from DataFrames" in shown(explorer)


def test_it_takes_a_list_and_a_tuned_row(grids_report):
    explorer = grids_report.explore(["line[tuned]", "line[reverse=True]"])
    assert verdicts(explorer) == [True, False]
    explorer.query.value = "anything"
    assert re.search(r"line\[tuned\] 1 · 0.000 · t1 ", shown(explorer))


@pytest.mark.parametrize("recorded", [True, False])
def test_a_turn_past_the_cutoff_in_a_hit_before_it_is_not_also_found(recorded):
    pipelines = {"windows": lab.Ingest() >> lab.Window(size=3) >> cases.fixed_order}
    asked = pd.DataFrame({"question": ["third?"], "evidence": "t3", "conversation_id": "c0"})
    data = lab.load(turns=cases.counting(1).turns, questions=asked)
    report = lab.compare(pipelines, data, ["recall@2"], workers=1)
    text = shown(report.explore() if recorded else lab.explore(data, pipelines, k=2))
    assert re.search(r"✗ t3: ranked too low \(rank 3, in hit [12]\)", text)
    assert "✓ evidence" not in text and "holds evidence that does not count" in text


def test_an_emptied_box_leaves_no_hits_of_its_query(report):
    explorer = report.explore()
    explorer.question.value = "last"
    explorer.query.value = "anything"
    explorer.query.value = " "
    assert shown(explorer).startswith("last of c0?")
    explorer.conversation.value = ""
    explorer.query.value = "anything"
    explorer.query.value = ""
    assert explorer.view.value == ""


def test_an_interrupt_leaves_no_hits_and_the_next_search_works(report, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    explorer = report.explore("forward")
    with monkeypatch.context() as patch:
        patch.setattr(Searcher, "ask", interrupted)
        explorer.query.value = "anything"
    assert "was stopped" in explorer.view.value and "turn number" not in explorer.view.value
    explorer.query.value = "again"
    assert "turn number 1" in shown(explorer)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_in_chromium_a_hit_has_its_role_date_match_and_direction(browser, log_report, width):
    tab, explorer = (
        browser.new_page(viewport={"width": width, "height": 800}),
        log_report.explore("bm25"),
    )
    tab.set_content(explorer.view.value)
    first = tab.locator(".hit > summary").first.inner_text()
    assert "assistant · 2024-03-02 21:30" in first and first.endswith("The safe's code is:\n4471")
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    explorer.question.value = "q2"
    tab.set_content(explorer.view.value)
    assert cases.word_order(tab.locator(".hit > summary span").first) == cases.ARABIC.split()[::-1]
    tab.close()


@pytest.mark.slow
def test_in_chromium_each_turn_is_found_or_lost_as_the_run_recorded(browser):
    pipelines = {"luck": lab.Ingest() >> lab.Window(size=3) >> cases.shuffled}
    report = lab.compare(pipelines, cases.chat_log(), ["recall@5"], seeds=[7], workers=1)
    tab, explorer, lost = browser.new_page(), report.explore(), set()
    for question in report.questions["question_id"]:
        explorer.question.value = question
        tab.set_content(explorer.view.value)
        lost |= {question} if tab.locator(".lost").is_visible() else set()
        assert (tab.locator(".hit.evidence").count() == 0) == (question in lost)
    assert (
        set() < lost == set(report.misses()["question_id"]) < set(report.questions["question_id"])
    )
    tab.close()
