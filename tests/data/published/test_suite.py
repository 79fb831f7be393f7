"""QMSum, FriendsQA, Zyphra's temporal set, PrefEval and LifeBench."""

import pandas as pd
import pytest

import lab
from lab.data import load
from lab.errors import InputError

LEAK = "LEAK"


def loaded(name, tmp_path, monkeypatch):
    """Loads a clone by its name and by its path, and checks that no annotation got into it."""
    monkeypatch.setenv("LAB_DATA", str(tmp_path))
    data = load(name)
    assert load(tmp_path / name).checksum == data.checksum
    assert LEAK not in data.turns.to_csv() + data.questions.to_csv()
    return data


def test_qmsum_has_every_split_once_and_keeps_the_numbers_of_turns(write, tmp_path, monkeypatch):
    said = ["Hello {vocalsound} all", "{gap}", "Plastic is cheap", "Bye"]
    meeting = {
        "topic_list": [{"topic": LEAK}],
        "general_query_list": [{"query": "Sum it up", "answer": "Short"}],
        "specific_query_list": [{"query": "Cost?", "relevant_text_span": [["0", "2"]]}],
        "meeting_transcripts": [{"speaker": "Chair", "content": text} for text in said],
    }
    for place in ("ALL/train/a", "ALL/test/b", "Product/train/a"):
        write(f"qmsum/data/{place}.json", meeting)
    data = loaded("qmsum", tmp_path, monkeypatch)
    assert sorted(data.conversation_ids) == ["a", "b"]
    assert data.turns["text"][0] == "Hello all"
    assert data.questions["evidence"].tolist() == [["0", "2"]] * 2
    assert data.excluded["question"].tolist() == ["Sum it up"] * 2


def test_friendsqa_joins_an_episodes_scenes_across_splits(write, tmp_path, monkeypatch):
    lines = [
        {"uid": 0, "speakers": ["#NOTE#"], "utterance": "( A door opens . )"},
        {"uid": 1, "speakers": ["Ann", "Bo"], "utterance": "Hi !"},
    ]
    asked = {"id": LEAK, "question": "Who?", "answers": [{"answer_text": "Bo", "utterance_id": 1}]}
    for split, title in (("dev", "s01_e01_c02"), ("trn", "s01_e01_c01")):
        scene = {"title": title, "paragraphs": [{"utterances:": lines, "qas": [asked]}]}
        write(f"friendsqa/dat/friendsqa_{split}.json", {"data": [scene]})
    data = loaded("friendsqa", tmp_path, monkeypatch)
    assert data.conversation_ids == ["s01_e01"]
    assert data.turns["speaker"].tolist() == ["Narrator", "Ann, Bo"] * 2
    assert data.questions["evidence"].tolist() == [["c01:1"], ["c02:1"]]


def test_temporal_takes_the_wordings_in_turn_and_asks_after_the_end(write, tmp_path, monkeypatch):
    turn = {"speaker": "Ann", "text": "Look", "blip_caption": "a dog", "query": LEAK}
    turn |= {"date_time": "01:56:04 PM on Monday 08 May, 2023", "response_number": "0"}
    write("temporal/ConversationData/27.json", {"session_1": [turn]})
    item = {"questions": ["Even?", "Odd?"], "relevant_docs": [0]}
    write("temporal/TestData/time_qs/test_dates.json", {"file_27": [item, item], "file_28": [item]})
    data = loaded("temporal", tmp_path, monkeypatch)
    assert data.turns[["conversation_id", "text"]].values.tolist() == [
        ["conv-27", "Look [photo: a dog]"]
    ]
    assert data.questions["question"].tolist() == ["Odd?", "Even?"]
    assert set(data.questions["time"]) == {pd.Timestamp("2023-05-08 14:46:04", tz="UTC")}


def test_prefeval_uses_each_item_in_one_form(write, tmp_path, monkeypatch):
    notes = {"explanation": LEAK, "aligned_op": LEAK}
    talk = {"query": "Q", "assistant_options": "A or B", "assistant_acknowledgment": "Fine"}
    for topic in ("shop_home", "lifestyle_health", "travel_transportation"):
        forms = {"explicit_preference": [], "implicit_preference/choice-based": []}
        for n in range(3):
            stated, chosen = forms.values()
            stated.append(notes | {"question": f"{topic} {n}?", "preference": f"I like {n}"})
            picked = talk | {"user_selection": f"I pick {n}"}
            chosen.append(stated[-1] | {"preference": LEAK, "conversation": picked})
        chat = {"0": {"user": f"On {topic}", "assistant": "Yes"}}
        forms["implicit_preference/persona-driven"] = [{"preference": LEAK, "conversation": chat}]
        for form, items in forms.items():
            write(f"prefeval/benchmark_dataset/{form}/{topic}.json", items)
    data = loaded("prefeval", tmp_path, monkeypatch)
    text = data.turns.set_index(["conversation_id", "turn_id"])["text"]
    found = {
        q.question: text[q.conversation_id, q.evidence[0]] for q in data.questions.itertuples()
    }
    assert found == {
        "shop_home 0?": "I like 0",
        "shop_home 1?": "I pick 1",
        "shop_home 2?": "I like 2",
    }
    with pytest.raises(InputError, match="shop_home"):
        load("prefeval", fillers="shop_hom")


def test_lifebench_sorts_records_and_drops_unclear_evidence(write, tmp_path, monkeypatch):
    def note(phone_id, time):
        texts = {"title": "Run", "content": "5 km", "summarized_info": LEAK, "event_id": LEAK}
        return texts | {"phone_id": phone_id, "datetime": time}

    exchange = {"turn 1": {"user": {"action": LEAK, "content": "你好"}}}
    cited = [{"type": "note", "id": n} for n in ("1", 2, 9)]
    options = [{"option": "A", "content": "Far"}]
    for language in ("data", "data_en"):
        folder = f"lifebench/life_bench_data/{language}/ann"
        notes = [note(1, "2025-03-02 08:00:00"), *[note(2, "2025-03-03 08:00:00")] * 2]
        write(f"{folder}/phone_data/note.json", notes)
        chat = {"phone_id": 1, "date": "2025-03-01", "conversation": exchange}
        write(f"{folder}/phone_data/agent_chat.json", [chat])
        asked = {"question": "How far?", "answer": "A", "options": options, "evidence": cited}
        write(f"{folder}/QA/QA_clean.json", [asked, {"question": "Why?", "answer": "Unknown"}])
    data = loaded("lifebench", tmp_path, monkeypatch)
    assert data.conversation_ids == ["zh-ann", "en-ann"]
    assert data.turns[["session_id", "speaker", "text"]].values.tolist()[:2] == [
        ["2025-03-01", "agent_chat", "user: 你好"],
        ["2025-03-02", "note", "Run 5 km"],
    ]
    assert data.questions[["evidence", "answer"]].values.tolist() == [[["1"], "Far"]] * 2
    assert (len(data.excluded), len(data.repairs)) == (2, 4)


@pytest.mark.parametrize("name", ["qmsum", "friendsqa", "temporal", "prefeval", "lifebench"])
def test_a_folder_of_something_else_is_refused(name, write, tmp_path):
    write("other/notes.json", {"a": 1})
    with pytest.raises(InputError):
        load(tmp_path / "other", format=name)


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "counts", "recall"),
    [
        ("qmsum", (70, 38_732, 481), 0.159),
        ("friendsqa", (9, 2_847, 1_182), 0.570),
        ("temporal", (5, 3_191, 933), 0.067),
        ("prefeval", (31, 3_100, 444), 0.349),
        ("lifebench", (3, 16_316, 586), 0.316),
    ],
)
def test_the_parts_that_the_results_are_measured_on(name, counts, recall):
    data = load(name)
    if len(data.conversation_ids) != counts[0]:
        pytest.skip("LAB_DATA holds another part of this set")
    assert (len(data.turns), len(data.questions)) == counts[1:]
    table = lab.compare(["bm25"], data, metrics=["recall@10"], workers=1).table()
    assert table["recall@10"].item() == pytest.approx(recall, abs=0.003)
