import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError, ModelError
from lab.models.speech import whisper
from lab.video.checkpoints import Checkpoints
from lab.video.speech.transcribers import EndpointTranscriber, LocalTranscriber
from lab.video.speech.transcription import LONGEST_SECONDS, sentences, transcribe
from lab.video.subtitles import Cue
from tests.scripted_server import Fault, ScriptedServer
from tests.video.making import without_extras
from tests.video.recordings import RATE, heard_tones, laid_out, record, spoken, tone

SAID = [
    (3, 5, "The kettle is here."),
    (12, 14, "The harbour is here."),
    (95, 97, "The violin is here."),
]
TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    sound = laid_out(100, {3: tone("Kettle"), 12: tone("Harbour"), 95: tone("Violin")})
    return record(tmp_path_factory.mktemp("talk") / "talk.wav", sound)


@pytest.fixture
def run(talk, tmp_path, monkeypatch):
    without_extras(monkeypatch)  # Silero would not take a tone for speech.

    def run(server, language=None, **settings):
        model = EndpointTranscriber(server.config(**settings), language)
        return transcribe("talk", talk, model, Checkpoints(tmp_path))

    return run


def timed(result):
    return [(round(m.metadata["start"]), round(m.metadata["end"]), m.text) for m in result.memories]


def test_an_endpoint_is_sent_only_the_speech(run):
    with ScriptedServer(heard_tones) as server:
        result = run(server, "en", model="ears", api_key="a-key")
    assert timed(result) == SAID and result.memories[0].metadata["source"] == "speech"
    assert sum(len(request.body["file"]) for request in server.requests) < 15 * 2 * RATE
    first = server.requests[0]
    assert (first.body["model"], first.body["language"]) == ("ears", "en")
    assert first.headers["authorization"] == "Bearer a-key"


def test_a_model_that_gives_no_times_is_timed_by_the_pauses(run):
    def refuse(request):
        return "response_format" in request.body and Fault(400, "response_format is not supported")

    with ScriptedServer(lambda r: {"text": heard_tones(r)["text"]}, refuse=refuse) as server:
        assert timed(run(server)) == SAID


def test_words_in_a_pause_or_a_loop_and_words_that_the_model_doubts_are_left_out(run):
    def inventing(request):
        reply = heard_tones(request)
        doubted = {"no_speech_prob": 0.9, "avg_logprob": -1.5}
        reply["segments"].insert(1, {"start": 5, "end": 7, "text": "Thanks for watching."})
        reply["segments"].insert(1, {"start": 1, "end": 2, "text": "Subscribe.", **doubted})
        reply["segments"].insert(1, {"start": 1, "end": 2, "text": "Thank you. " * 40})
        return reply

    with ScriptedServer(inventing) as server:
        assert timed(run(server)) == SAID


@pytest.mark.parametrize("failure", [Fault(500), Fault(0), {}, {"text": None}, "<html>"])
def test_a_failed_piece_is_reported_and_alone_sent_again(run, failure):
    with ScriptedServer(
        lambda r: failure if "violin" in str(heard_tones(r)) else heard_tones(r)
    ) as server:
        result = run(server)
        assert timed(result) == SAID[:2]
        with pytest.raises(ModelError, match=r"talk#t=94\.\d+,97"):
            result.check()
        server.script(heard_tones)
        server.requests.clear()
        assert timed(run(server)) == SAID and len(server.requests) == 1


def test_an_interrupted_run_resumes(run, monkeypatch):
    words = EndpointTranscriber.words

    def interrupted(self, piece):
        if piece.start > 90:
            raise KeyboardInterrupt
        return words(self, piece)

    with ScriptedServer(heard_tones) as server:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(EndpointTranscriber, "words", interrupted)
            run(server, concurrency=1)
        assert timed(run(server)) == SAID and len(server.requests) == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (" Dr.| Lee| pays| 3.5| euros.| Why?", ["Dr. Lee pays 3.5 euros.", "Why?"]),
        (" Right.| We| can| leave.", ["Right. We can leave."]),
        ("今天|下|雨。|明天|晴。", ["今天下雨。", "明天晴。"]),
        (" ♪| ...", []),
    ],
)
def test_words_are_joined_into_sentences(words, expected):
    cues = [Cue(n / 2, (n + 1) / 2, word) for n, word in enumerate(words.split("|"))]
    assert [cue.text for cue in sentences(cues)] == expected


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 1), st.sampled_from([" so", " done."]))))
def test_sentences_keep_every_word_and_never_overlap(steps):
    words, time = [], 0
    for pause, length, text in steps:
        words.append(Cue(time + pause, time := time + pause + length, text))
    found = list(sentences(words))
    assert " ".join(cue.text for cue in found) == "".join(word.text for word in words).strip()
    edges = [time for cue in found for time in cue[:2]]
    assert edges == sorted(edges)
    assert all(0 < cue.end - cue.start <= LONGEST_SECONDS for cue in found)


def test_with_no_speech_model_the_error_says_what_to_install_or_set(monkeypatch):
    without_extras(monkeypatch)
    with pytest.raises(InputError, match=r"\[speech\].*endpoint"):
        LocalTranscriber()


@pytest.mark.slow
def test_whisper_hears_speech_and_invents_nothing_for_noise_or_music(tmp_path, monkeypatch):
    pytest.importorskip("faster_whisper")
    notes = np.random.default_rng(0).choice([262, 294, 330, 392, 440], 30)
    beat = np.arange(RATE // 2) / RATE
    waves = (sum(np.sin(2 * np.pi * k * note * beat) / k for k in (1, 2, 3)) for note in notes)
    music = 0.2 * np.concatenate([wave * np.exp(-4 * beat) for wave in waves])
    noise = np.random.default_rng(0).normal(0, 0.1, 15 * RATE)
    first, second = map(spoken, ["The warehouse will close in March.", "Please water the garden."])
    path = record(
        tmp_path / "talk.mp3", laid_out(75, {0: music, 17: first, 22: noise, 70: second / 50})
    )

    def run(**settings):
        return transcribe("talk", path, LocalTranscriber(TINY, **settings), Checkpoints(tmp_path))

    one, other = run().memories
    assert "warehouse" in one.text and "garden" in other.text
    assert (one.metadata["start"], other.metadata["start"]) == pytest.approx((17, 70), abs=0.5)
    assert one.metadata["end"] == pytest.approx(17 + len(first) / RATE, abs=0.6)
    with pytest.raises(InputError, match="Unknown language 'German'"):
        run(language="German")
    monkeypatch.setattr(whisper, "load_whisper", None)
    assert run().memories == [one, other]


@pytest.mark.slow
def test_a_model_that_cannot_be_loaded_is_an_error(tmp_path):
    pytest.importorskip("faster_whisper")
    path = record(tmp_path / "talk.wav", spoken("Please water the garden."))
    with pytest.raises(ModelError, match="cannot be loaded"):
        transcribe("talk", path, LocalTranscriber(str(tmp_path)), Checkpoints()).check()
