import pandas as pd
import pytest

from lab.data import load
from lab.errors import InputError, ModelError
from lab.experiment.draft import draft_questions
from lab.models.llm import LLM
from tests.real_llm import real_llm_config
from tests.scripted_server import Fault, ScriptedServer

TURNS = pd.DataFrame(
    {
        "session_id": ["a", "a", "b"],
        "turn_id": ["007", "008", "009"],
        "speaker": ["Ann", "Bo", "Ann"],
        "text": ["Hello.", "I keep bees.", "I moved to Porto."],
    }
)


def reply(*questions):
    return {"questions": [{"question": q, "answer": 1, "evidence": e} for q, e in questions]}


def draft(*answers, data=None, **settings):
    with ScriptedServer(*answers) as server:
        llm = LLM(server.config(concurrency=1))
        return draft_questions(data or load(turns=TURNS), llm, **settings), server.chats


def test_drafts_cite_real_turns_and_load_as_model_labelled():
    drafted, chats = draft(
        reply(("Hobby?", [2, 2]), ("Invented?", [3]), ("hobby?", [1]), ("Bare?", [])),
        reply(("City?", [1]), ("Before?", [0])),
    )
    assert "Porto" not in chats[0].user
    assert (drafted.rejected, drafted.failures) == (4, [])
    assert drafted.questions["evidence_text"][0] == "Bo: I keep bees."
    data = load(turns=TURNS, questions=drafted.questions)
    assert data.questions["evidence"].tolist() == [["008"], ["009"]]
    assert data.card.labels == "model-labelled" and data.repairs.empty


def test_a_failure_is_reported_and_never_an_empty_draft():
    drafted, _ = draft(Fault(500), reply(("City?", [1])))
    assert len(drafted.questions) == 1 and drafted.failures[0].startswith("default/007: ")
    for answer in (Fault(500), '{"questions": [{"que', reply()):
        with pytest.raises(ModelError, match="no usable question"):
            draft(answer)


def test_the_count_bounds_the_calls_and_the_seed_picks_the_passages():
    def passages(seed):
        def answer(request):
            return reply(*((f"{n} {request.user}", [1]) for n in range(9)))

        drafted, chats = draft(answer, data=load("sample"), count=5, seed=seed)
        assert (len(drafted.questions), len(chats)) == (5, 3)
        return [chat.user for chat in chats]

    assert passages(1) == passages(1) != passages(2)
    with pytest.raises(InputError, match="at least one"):
        draft("", count=0)


@pytest.mark.slow
def test_a_real_server_gives_sound_questions_or_a_visible_failure():
    llm = LLM(real_llm_config(max_tokens=100))
    try:
        drafted = draft_questions(load(turns=TURNS), llm, count=1)
    except ModelError as error:
        assert "no usable question" in str(error)
    else:
        assert load(turns=TURNS, questions=drafted.questions).excluded.empty
    assert llm.usage.as_dict()["completion_tokens"] > 0
