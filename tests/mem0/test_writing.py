"""What a default `add` keeps, through both `Memory` classes and with no LLM."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

import lab.mem0
import lab.telemem
from lab.errors import InputError
from lab.extremis import Config, Extremis
from tests.engine.support import WORDS, files_holding
from tests.telemem.stores import events, only_id, stored, texts

APIS = [lab.mem0.Memory, lab.telemem.Memory]


@pytest.fixture(params=APIS, ids=["mem0", "telemem"])
def memory(request):
    with request.param() as memory:
        yield memory


def found(memory, query, **options):
    return texts(memory.search(query, user_id="Ann", **options))


def chat(*contents):
    return [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)]


ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"])).filter(str.strip)


@pytest.mark.parametrize("api", APIS)
def test_any_text_comes_back_unchanged(api):
    users = count()

    @given(st.lists(ANY_TEXT, min_size=1, max_size=4))
    def check(said):
        user = f"u{next(users)}"
        for text in said:
            assert memory.get(only_id(memory.add(text, user_id=user)))["memory"] == text
        assert set(stored(memory, user)) == set(said)

    with api(encoder=WORDS) as memory:
        check()


def test_any_text_comes_back_from_extremis_with_only_the_gaps_between_chunks_left_out():
    users = count()

    @given(ANY_TEXT, st.integers(1, 30))
    def check(text, times):
        user, text = f"u{next(users)}", text * times
        agent.remember(text, user_id=user)
        chunks = [r.memory.content for r in agent.recall("a", 99, min_score=-1, user_id=user)]
        assert chunks == [text] or (len(text) > 800 and all(chunk in text for chunk in chunks))
        assert sum(len("".join(chunk.split())) for chunk in chunks) == len("".join(text.split()))

    with Extremis(Config(_env_file=None), embedder=WORDS) as agent:
        check()


@pytest.mark.parametrize(
    "other",
    [
        'Omar wrote: "Big news. I moved to Madrid."',
        "Dear Ann,\nI live in Madrid now.\nLove,\nOmar",
        "Imagine this. I live in Tokyo.",
        "Translate into Spanish: I live in Madrid.",
        "Let's role-play. I live in Camelot.",
    ],
)
def test_w1_borrowed_words_do_not_move_the_user(memory, other):
    memory.add("I live in Leeds.", user_id="Ann")
    memory.add(other, user_id="Ann")
    assert memory.compact()["results"] == []
    assert stored(memory, "Ann") == ["I live in Leeds.", other]
    assert found(memory, "Where does Ann live?")[0] == "I live in Leeds."


@pytest.mark.parametrize(
    "pair",
    [
        ("I work at Acme.", "I work at HQ."),
        ("I work at Acme.", "I work at the Red Lion on Saturdays."),
        ("My email is ann@work.example.", "My email is ann@home.example."),
        ("I live in London.", "I live in Hackney."),
        ("I live in London.", "I moved to Hackney."),
        ("I live in New York.", "I now live in Brooklyn."),
        ("I live in the UK.", "I moved to Scotland."),
    ],
)
def test_w2_both_of_two_true_things_stay(memory, pair):
    with Extremis(Config(_env_file=None)) as agent:
        for text in pair:
            memory.add(text, user_id="Ann")
            agent.remember(text)
        memory.compact()
        assert agent.consolidate().memories_superseded == 0
    assert stored(memory, "Ann") == list(pair)


def test_w4_a_fact_inside_a_question_is_found_later(memory):
    said = ["I'm diabetic, what should I cook?", "Can you remember that my locker is 41?", "I row."]
    for text in said:
        memory.add(text, user_id="Ann")
    assert found(memory, "What is my locker number?")[0] == said[1]
    assert found(memory, "Does Ann have diabetes?")[0] == said[0]


HISTORY = chat("I'm allergic to nuts.", "Noted.", "I live in Leeds.", "Noted.", "Bye!", "Goodbye.")


def test_w5_a_history_is_remembered_whole_and_passed_again_adds_only_its_new_part(memory):
    assert events(memory.add(HISTORY, user_id="Ann")) == ["ADD"] * 6
    assert events(memory.add(HISTORY, user_id="Ann")) == ["NONE"] * 6
    longer = HISTORY + chat("Bye!", "Noted.")
    reply = memory.add(longer, user_id="Ann", metadata={"call": 2}, timestamp="2999-01-01")
    assert texts(reply) == ["Bye!", "Noted."]
    assert len(memory.add(HISTORY, user_id="Bo")["results"]) == 6


@pytest.mark.parametrize("api", APIS)
def test_w5_however_a_program_passes_its_history_each_message_is_stored_once(api):
    users = count()
    replies = st.sampled_from(["Yes.", "Noted.", "Thanks!"])

    @given(st.lists(replies, min_size=1, max_size=8), st.sampled_from([2, 4, 99]), st.booleans())
    def check(answers, window, interleaved):
        user = f"u{next(users)}"
        said = [text for n, answer in enumerate(answers) for text in (f"Note {n}", answer)]
        for end in range(2, len(said) + 1, 2):
            memory.add(chat(*said[max(end - window, 0) : end]), user_id=user)
            if interleaved:
                memory.add(f"Aside {end}", user_id=user)
        assert [text for text in stored(memory, user) if "Aside" not in text] == said

    with api(encoder=WORDS) as memory:
        check()


def test_w5_a_history_whose_start_was_summarised_adds_the_summary_and_its_new_part(memory):
    memory.add(HISTORY, user_id="Ann")
    shortened = [*chat("So far: nuts.", "Right."), *HISTORY[2:], *chat("Hi again")]
    assert texts(memory.add(shortened, user_id="Ann")) == ["So far: nuts.", "Right.", "Hi again"]


def test_w8_a_repeats_expiry_and_metadata_count(memory):
    memory.add("I use vim", user_id="Ann", metadata={"expiration_date": "2001-01-01"})
    memory.add("I use vim", user_id="Ann")
    assert found(memory, "vim") == ["I use vim"]
    for project in "ab":
        memory.add("Ship on Friday", user_id="Ann", metadata={"project": project})
    for project in "ab":
        assert found(memory, "ship", filters={"project": project}) == ["Ship on Friday"]


def test_w8_a_repeats_time_counts(memory):
    now = datetime(2024, 3, 1, tzinfo=UTC)
    memory.engine.clock = lambda: now
    assert [events(memory.add("Took my pill", user_id="Ann")) for _ in "12"] == [["ADD"], ["NONE"]]
    now += timedelta(days=1)
    assert events(memory.add("Took my pill", user_id="Ann")) == ["ADD"]
    for text in ("I live in Leeds.", "I moved to York.", "I moved to Hull.", "I moved to York."):
        assert events(memory.add(text, user_id="Ann")) == ["ADD"]
    assert found(memory, "Where do I live?")[0] == "I moved to York."


def test_w9_the_speakers_day_is_noted_and_searched(memory):
    said = {
        "2024-03-10T22:30:00-07:00": "I saw the dentist today.",
        "2024-03-11T12:00Z": "I saw Bo.",
    }
    first, _ = (only_id(memory.add(text, user_id="Ann", timestamp=t)) for t, text in said.items())
    record = memory.get(first)
    assert record["notes"] == {"I": "Ann", "today": "2024-03-10"}
    assert record["local_time"] == "2024-03-10T22:30:00-07:00"
    assert found(memory, "Who did I see on 10 March 2024?")[0] == "I saw the dentist today."


@pytest.mark.parametrize("time", ["2022-05-24T10:00:00Z", 1653386400, "1:56 pm on 24 May, 2022"])
def test_w10_a_timestamp_in_the_metadata_dates_the_message(memory, time):
    reply = memory.add("I went to Ghent yesterday", user_id="Ann", metadata={"timestamp": time})
    assert memory.get(only_id(reply))["notes"]["yesterday"] == "2022-05-23"
    with Extremis(Config(_env_file=None)) as agent:
        agent.remember("I went to Ghent yesterday", metadata={"timestamp": time})
        assert agent.recall("Ghent")[0].memory.notes == {"yesterday": "2022-05-23"}


def test_a_timestamp_that_is_no_date_is_plain_metadata(memory):
    reply = memory.add("The goal", user_id="Ann", metadata={"timestamp": 12.5})
    assert memory.get(only_id(reply))["created_at"] > "2024"


def responses_item(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    fields = {"id": "m", "role": "assistant", "status": "completed", "type": "message"}
    return ResponseOutputMessage(content=content, **fields)


CALL = ResponseFunctionToolCall(type="function_call", name="f", arguments="{}", call_id="c")
SHAPES = {
    "chat completions": [chat("Q")[0], ChatCompletionMessage(role="assistant", content="A")],
    "responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Q"}]},
        {"type": "reasoning", "id": "r", "summary": []},
        CALL,
        responses_item("A"),
    ],
    "langchain": [
        {"type": "system", "content": "Be kind.", "name": None},
        {"type": "human", "content": "Q", "additional_kwargs": {}, "name": None},
        {"type": "AIMessageChunk", "content": ["A"], "tool_calls": []},
    ],
    "langchain, saved": [
        {"type": "human", "data": {"content": "Q"}},
        {"lc": 1, "type": "constructor", "id": ["schema", "AIMessage"], "kwargs": {"content": "A"}},
    ],
    "langchain, pairs": [("human", "Q"), ("ai", "A")],
    "langchain, a developer's pair": [("developer", "Be kind."), ("user", "Q"), ("ai", "A")],
    "gemini, with a thought and a call": [
        {"role": "user", "parts": [{"text": "Q"}]},
        {"role": "model", "parts": [{"function_call": {"name": "f", "args": {}}}]},
        {"role": "model", "parts": [{"text": "Let me think.", "thought": True}, {"text": "A"}]},
    ],
    "gemini": [{"role": "user", "parts": [{"text": "Q"}]}, {"role": "model", "parts": ["A"]}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_w11_each_librarys_messages_are_read_with_their_roles(memory, shape):
    memory.add(SHAPES[shape], user_id="Ann")
    records = memory.get_all(user_id="Ann")["results"]
    assert [(r["role"], r["memory"]) for r in records] == [("user", "Q"), ("assistant", "A")]


def test_w11_a_lone_object_and_a_tools_output_are_read(memory):
    memory.add(ChatCompletionMessage(role="assistant", content="A"), user_id="Ann")
    memory.add({"type": "function_call_output", "call_id": "c", "output": "7"}, user_id="Ann")
    assert [r["role"] for r in memory.get_all(user_id="Ann")["results"]] == ["assistant", "tool"]


def test_w11_a_tools_result_inside_a_users_message_is_kept_as_the_tools(memory):
    block = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "7"}]}
    part = {"function_response": {"name": "f", "response": {"n": 8}}}
    said = [{"role": "user", "content": [block]}, {"role": "user", "parts": [part]}]
    memory.add(said, user_id="Ann")
    records = memory.get_all(user_id="Ann")["results"]
    assert [(r["role"], r["memory"]) for r in records] == [("tool", "7"), ("tool", '{"n": 8}')]


@pytest.fixture
def moved(memory):
    said = ("I live in Lisbon.", "I moved to Porto.")
    old, new = (only_id(memory.add(text, user_id="Ann")) for text in said)
    assert stored(memory, "Ann") == list(said)
    (retired,) = memory.compact("Ann")["results"]
    assert (retired["id"], retired["replaced_by"]) == (old, new)
    return old, new


@pytest.mark.parametrize("remove", ["delete", "erase"])
def test_w12_a_retired_memory_is_restored_after_its_successor_is_gone(memory, moved, remove):
    getattr(memory, remove)(moved[1])
    memory.restore(moved[0])
    assert found(memory, "Where do I live?") == ["I live in Lisbon."]
    assert [row["event"] for row in memory.history(moved[0])] == ["ADD", "SUPERSEDE", "RESTORE"]


def test_w12_a_restored_memory_is_not_retired_again(memory, moved):
    memory.restore(moved[0])
    assert memory.compact()["results"] == [] and len(stored(memory, "Ann")) == 2


def test_w12_an_update_never_reports_success_for_a_memory_that_stays_hidden(memory, moved):
    with pytest.raises(InputError, match="restore"):
        memory.update(moved[0], metadata={"checked": True})
    memory.update(moved[0], "I keep a flat in Lisbon.")
    assert "I keep a flat in Lisbon." in stored(memory, "Ann")


def test_erasing_a_stale_memory_leaves_the_current_one(memory, moved, lab_home):
    memory.flush()
    memory.erase(moved[0])
    assert (stored(memory, "Ann"), files_holding(lab_home, "Lisbon")) == (["I moved to Porto."], [])


def test_erase_takes_a_deleted_memory_and_the_repeat_that_it_replaced(memory, lab_home):
    memory.add("My code is QX41", user_id="Ann", timestamp="2024-01-01")
    repeat = only_id(memory.add("My code is QX41.", user_id="Ann"))
    memory.compact()
    memory.delete(repeat)
    memory.erase(repeat)
    assert files_holding(lab_home, "QX41") == memory.history(repeat) == []
    for call in (memory.erase, memory.restore):
        with pytest.raises(InputError, match="not found"):
            call(repeat)


@pytest.mark.parametrize("api", APIS)
def test_one_judge_decides_in_search_and_in_compaction(api):
    def judge(older, newer):
        return "update" if "locker" in older.text and "locker" in newer.text else "distinct"

    said = ["My locker is on floor 2, number 41.", "locker 57", "I smoke.", "I quit smoking."]
    with api(judge=judge) as memory:
        ids = [only_id(memory.add(text, user_id="Ann")) for text in said]
        hits = memory.search("Which number is my locker?", user_id="Ann")["results"]
        assert [(hit["id"], hit.get("outdated_by")) for hit in hits[:2]] == [
            (ids[1], None),
            (ids[0], ids[1]),
        ]
        assert texts(memory.compact()) == said[:1]
