from dataclasses import replace

import lab
from lab.steps import BM25, Ingest
from tests.experiment.talks import run, talks
from tests.video.making import stripes


@lab.step
def gate(memories):
    return memories[memories["memory_id"] != "t1"]


@lab.step
def retire(memories):
    return memories.assign(retired=memories["memory_id"] == "t2")


@lab.step
def matching(memories, questions):
    pairs = questions.merge(memories[~memories["retired"]], how="cross")
    pairs = pairs[pairs["question"].str.contains("greenhouse")]
    return pairs.assign(score=pairs["text"].str.contains("greenhouse") * 1.0)


@lab.step
def upside_down(hits):
    return hits.assign(score=-hits["score"])


def lost(pipeline, k=1):
    misses = run({"p": pipeline}, talks(1)).misses("p", k=k)
    return {miss.turn_id: (miss.stage, miss.step) for miss in misses.itertuples()}


def test_each_miss_names_its_stage_and_step():
    assert lost(Ingest() >> gate >> retire >> matching >> upside_down) == {
        "t1": ("never stored", "gate"),
        "t2": ("retired", "retire"),
        "t3": ("no candidate", "matching"),
        "t4": ("ranked too low", "upside_down"),
    }


def test_a_cut_off_is_blamed_only_for_what_it_cut():
    pipeline = Ingest() >> matching
    assert lost(pipeline % 3)["t3"] == ("no candidate", "matching")
    assert lost(pipeline >> upside_down % 1)["t4"] == ("ranked too low", "Cutoff")


def test_misses_carry_the_question_and_the_turn():
    misses = run({"p": Ingest() >> BM25()}, talks(1)).misses(k=1)
    assert misses[["question", "text"]].to_numpy().tolist() == [
        ["Which tomatoes went abroad?", "We sailed to Madeira in June."]
    ]


def test_a_labelled_span_is_found_by_a_span_whose_middle_it_holds():
    @lab.step
    def filmed(memories):
        return memories.assign(sources=[[f"v#t={n * 10},{n * 10 + 10}"] for n in range(4)])

    data = talks(1)
    spans = [["v#t=2,8"], ["v#t=50,60"], [], []]
    data = replace(data, questions=data.questions.assign(evidence=spans))
    fates = run({"p": Ingest() >> filmed >> BM25()}, data).evidence
    assert (fates["rank"][0], fates["stage"][1]) == (1, "never stored")


def test_turns_that_a_step_drops_still_count_as_missed():
    first_session = lab.step(lambda turns: turns[:2], gives="turns")
    result = run({"p": first_session >> Ingest() >> BM25()}, talks(1), ["session_recall@5"])
    assert result.summary["session_recall@5"][0] == 0.5
    assert result.misses()["stage"].tolist() == ["never stored"] * 2
    assert set(result.misses()["step"]) == {"<lambda>"}


def test_a_turn_in_a_window_has_its_rank_among_turns_and_the_hit_that_holds_it():
    result = run({"p": Ingest() >> lab.Window(size=2) >> BM25()}, talks(1))
    violins = result.evidence.set_index("turn_id").loc["t2"]
    assert (violins["rank"], violins["hit"]) == (2, 1)
    assert "t2" in result.misses(k=1)["turn_id"].tolist()
    assert result.per_question.set_index("question_id")["recall@1"]["q2"] == 0


def test_a_cue_that_was_merged_with_its_neighbour_was_stored_but_too_widely(tmp_path):
    stripes(tmp_path / "flag.mp4", 5, "red", "blue")
    cues = (
        "1\n00:00:00,500 --> 00:00:01,500\nA whistle\n\n2\n00:00:02,000 --> 00:00:09,000\nA drum\n"
    )
    (tmp_path / "flag.srt").write_text(cues)
    (tmp_path / "videos.csv").write_text("path\nflag.mp4\n")
    (tmp_path / "questions.csv").write_text("question,start,end\nwhistle,0.5,1.5\n")
    subtitles = lab.Subtitles(clip_seconds=10)
    retiring = subtitles >> lab.step(lambda memories: memories.assign(retired=True))
    pipelines = {"p": Ingest() >> subtitles >> BM25(), "retiring": retiring >> BM25()}
    result = run(pipelines, tmp_path, "moment_recall@1")
    merged, retired = result.misses(k=1).to_dict("records")
    assert (merged["stage"], merged["step"], merged["hit"]) == ("span too wide", "Subtitles", 1)
    assert (retired["stage"], retired["step"]) == ("retired", "<lambda>")
