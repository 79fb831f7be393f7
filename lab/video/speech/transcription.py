"""Makes a memory of each sentence that is spoken in a recording."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from lab.errors import ModelError
from lab.models.speech.whisper import RATE
from lab.video.checkpoints import Asker, Checkpoints, Priced, batches, key_of
from lab.video.decoding.sound import read_sound
from lab.video.memories import TimedMemories, timed_memory
from lab.video.spans import Span
from lab.video.speech.pieces import Piece, speech_pieces
from lab.video.speech.transcribers import Transcriber
from lab.video.subtitles import Cue

PAUSE_SECONDS = 2
"""A pause of this length ends a memory, even in the middle of a sentence."""
LONGEST_SECONDS = 20
_BRIEFEST_SECONDS = 1
"""A sentence that is briefer, such as "Right.", is kept with the one that follows at once."""
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.!?。！？؟।][\"'”’»)]*$")
_SLACK_SECONDS = 0.5
_FORMAT = 1


class _Transcript(Priced):
    words: list[Cue]


def transcribe(
    video_id: str, path: str | Path, transcriber: Transcriber, checkpoints: Checkpoints
) -> TimedMemories:
    """Transcribes a file that has sound. What an earlier run saved is not transcribed again."""
    asker = Asker(_Transcript, checkpoints, transcriber.workers)
    request = ("speech", _FORMAT, transcriber.request())
    words: list[Cue] = []
    failed = {}
    for batch in batches(speech_pieces(read_sound(path, RATE)), 4 * transcriber.workers):
        keyed = [(key_of(request, piece.sound.tobytes()), piece) for piece in batch]
        found = asker.answers({key: partial(_hear, transcriber, piece) for key, piece in keyed})
        for key, piece in keyed:
            if isinstance(outcome := found[key], ModelError):
                failed[Span(video_id, piece.start, piece.start + piece.seconds)] = str(outcome)
            else:
                words += _spoken(outcome.words, piece)
    spoken = ((Span(video_id, start, end), text) for start, end, text in sentences(words))
    return TimedMemories([timed_memory("speech", *said) for said in spoken], failed)


def _hear(transcriber: Transcriber, piece: Piece) -> _Transcript:
    return _Transcript(words=transcriber.words(piece))


def _spoken(words: list[Cue], piece: Piece) -> Iterator[Cue]:
    """Moves each word into the speech that it overlaps most, in the recording's own time.

    Models stretch a word over the pause before it. A word that is far from any speech is invented.
    """
    for word in words:
        shared, start, end = max(
            (min(end, word.end) - max(start, word.start), start, end) for start, end in piece.speech
        )
        if shared > -_SLACK_SECONDS:
            first, last = (piece.start + min(max(time, start), end) for time in word[:2])
            yield Cue(first, last, word.text)


def sentences(words: Iterable[Cue]) -> Iterator[Cue]:
    """Joins timed words into sentences, each of which begins where the last one ended or later."""
    reached = 0.0
    for run in _runs(words):
        text = " ".join("".join(word.text for word in run).split())
        if re.search(r"\w", text):
            start = max(run[0].start, reached)
            reached = max(run[-1].end, start + 0.1)
            yield Cue(start, reached, text)


def _runs(words: Iterable[Cue]) -> Iterator[list[Cue]]:
    run: list[Cue] = []
    for word in words:
        if run and _ends_before(run, word):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _ends_before(run: list[Cue], word: Cue) -> bool:
    length, pause = run[-1].end - run[0].start, word.start - run[-1].end
    is_whole = bool(_SENTENCE_END.search(run[-1].text)) and length + pause >= _BRIEFEST_SECONDS
    return is_whole or pause >= PAUSE_SECONDS or word.end - run[0].start > LONGEST_SECONDS
