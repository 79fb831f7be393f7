"""Makes memories of all that the models at hand can take from a recording, and says what is not."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.errors import InputError
from lab.video.captioners import Captioner
from lab.video.captioning import caption_clips, clip_memory
from lab.video.checkpoints import Checkpoints
from lab.video.clips import SPEECH_SECONDS, make_clips, speech_clips
from lab.video.decoding.sound import duration_of, tracks_of
from lab.video.memories import Source, TimedMemories
from lab.video.sampling.samplers import Sample
from lab.video.screen import read_screens
from lab.video.speech.transcribers import Transcriber
from lab.video.speech.transcription import transcribe
from lab.video.subtitles import Cue

LACKS: dict[Source, str] = {
    "caption": "the pictures were not described",
    "speech": "the speech was not transcribed",
    "screen": "the text on screen was not read",
}
"""What it means that a source is missing."""
_REMEDIES: dict[Source, str] = {
    "caption": 'for captions, `pip install ".[vision]"` or an endpoint (`llm` of Caption, or '
    "`vlm_client` in TeleMem's `vlm` config)",
    "speech": 'for speech, `pip install ".[speech]"` or an endpoint (`llm` of Transcribe, or '
    "`asr_client`)",
    "screen": 'for the text on screen, `pip install ".[ocr]"`',
}
_SUBTITLES = "Subtitles need no model: put a .srt file beside it, or give add_mm's subtitle_path."

log = logging.getLogger(__name__)


class Recording:
    """A video or audio file with its subtitles. One that is damaged is refused at once."""

    def __init__(self, path: str | Path, cues: Sequence[Cue] = ()) -> None:
        self.path, self.cues = Path(path).expanduser(), cues
        self.tracks = tracks_of(self.path)
        self.duration = duration_of(self.path)

    def sources(self) -> list[Source]:
        """Gives the sources for which it needs a model. Subtitles stand for its speech."""
        needed: dict[Source, bool] = {
            "caption": self.tracks.pictures,
            "speech": self.tracks.sound and not self.cues,
            "screen": self.tracks.pictures,
        }
        return [source for source in needed if needed[source]]


@dataclass(frozen=True)
class Watcher:
    """The models at hand. `unwanted` lists the sources that the user turned off."""

    captioner: Captioner | None
    transcriber: Transcriber | None
    reads_text: bool
    unwanted: Sequence[Source] = ()

    def lacks(self, recording: Recording) -> list[Source]:
        """Gives the recording's wanted sources that no model is at hand for, and warns of them.

        Raises an `InputError` if that leaves nothing to make memories of.
        """
        used = self._used(recording)
        lacking = [s for s in recording.sources() if s not in used and s not in self.unwanted]
        if not used and not recording.cues:
            raise InputError(
                f"{recording.path} has no subtitles, and no model is at hand for it. "
                f"{self._advice(recording)}"
            )
        if lacking:
            missed = ", and ".join(LACKS[source] for source in lacking)
            log.warning("%s: %s. %s", recording.path.name, missed, _remedies(lacking))
        return lacking

    def watch(
        self,
        video_id: str,
        recording: Recording,
        samples: Callable[[], Iterable[Sample]],
        checkpoints: Callable[[Source], Checkpoints],
        clip_seconds: float | None = None,
    ) -> TimedMemories:
        """Gives the memories of every source. A model that fails does not stop the others.

        `samples` gives the sampled frames, and `checkpoints` where a source's work is saved.
        """
        path, duration, cues = recording.path, recording.duration, recording.cues
        used, parts = self._used(recording), []
        if self.captioner and "caption" in used:
            clips, saved = (
                make_clips(samples(), duration, cues, clip_seconds),
                checkpoints("caption"),
            )
            parts.append(caption_clips(video_id, clips, self.captioner, saved.folder, saved.others))
        else:
            said = speech_clips(cues, duration, clip_seconds or SPEECH_SECONDS)
            parts.append(TimedMemories([clip_memory(video_id, clip) for clip in said], {}))
        if self.transcriber and "speech" in used:
            parts.append(transcribe(video_id, path, self.transcriber, checkpoints("speech")))
        if "screen" in used:
            parts.append(read_screens(video_id, path, samples(), checkpoints("screen")))
        return TimedMemories(
            [memory for part in parts for memory in part.memories],
            {span: reason for part in parts for span, reason in part.failed.items()},
        )

    def nothing_found(self, recording: Recording) -> InputError:
        """Gives the error for a recording of which no memory was made, though no model failed."""
        if recording.cues:
            return InputError(f"No subtitle falls within {recording.path}. Check the pair.")
        sought = " and no ".join(
            "speech" if source == "speech" else "text on screen" for source in self._used(recording)
        )
        return InputError(f"No {sought} was found in {recording.path}. {self._advice(recording)}")

    def _used(self, recording: Recording) -> list[Source]:
        at_hand = {"caption": self.captioner, "speech": self.transcriber, "screen": self.reads_text}
        return [source for source in recording.sources() if at_hand[source]]

    def _advice(self, recording: Recording) -> str:
        unused = [source for source in recording.sources() if source not in self._used(recording)]
        off = ", ".join(source for source in unused if source in self.unwanted)
        parts = [
            _remedies([source for source in unused if source not in self.unwanted]),
            off and f"The config turns off these sources: {off}.",
            _SUBTITLES,
        ]
        return " ".join(filter(None, parts))


def _remedies(sources: Sequence[Source]) -> str:
    needs = "; ".join(_REMEDIES[source] for source in sources)
    return needs and f"It needs, {needs}."
