"""Whisper in this process, on CTranslate2 through faster-whisper."""

import hashlib
import logging
import zlib
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lab.errors import InputError, MissingExtraError, ModelError, unknown
from lab.files import lab_home
from lab.locks import file_lock
from lab.models.concurrency import PerProcess
from lab.models.encoding import usable_cores
from lab.models.sources import loaded_once, model_source
from lab.models.speech import conversion

WHISPER = "openai/whisper-small"
RATE = 16_000
"""The samples per second of the sound that the speech models take."""
_MOST_WORKERS = 4
_FORMAT = 1
_LEFT_OVER_SECONDS = 1.0
_LOOP = 4
"""Text that compresses to less than one in so many bytes repeats itself. Speech gives about 2."""

log = logging.getLogger(__name__)


def is_installed() -> bool:
    return all(find_spec(name) for name in ("faster_whisper", "safetensors"))


def workers() -> int:
    """Gives how many sounds to transcribe at once, which uses cores better than threads on one."""
    return min(usable_cores(), _MOST_WORKERS)


def is_invented(text: str, no_speech_prob: float, avg_logprob: float) -> bool:
    """Tells whether Whisper made up a segment, from its text and from Whisper's own two scores.

    It did if it doubts that anybody spoke and is unsure of the words, or if it is caught in a loop.
    """
    doubts_speech, content = no_speech_prob > 0.6, text.encode(errors="replace")
    loops = len(content) > _LOOP * len(zlib.compress(content))
    if loops and not doubts_speech:
        log.warning(
            "The speech model repeated itself, so a passage was left out of the transcript."
        )
    return loops or (doubts_speech and avg_logprob < -0.7)


class LocalWhisper:
    """A Whisper model, by its name on the model hub or its folder. Threads may share it."""

    def __init__(self, name: str) -> None:
        if not is_installed():
            raise MissingExtraError("Whisper in this process", "speech")
        import onnxruntime
        from faster_whisper import WhisperModel

        onnxruntime.disable_telemetry_events()
        try:
            source, self.revision = _fetched(name)
            self._model = WhisperModel(
                str(_converted(source)),
                device="cpu",
                compute_type="int8",
                cpu_threads=usable_cores() // workers(),
                num_workers=workers(),
            )
        except Exception as error:
            raise ModelError(
                f"The speech model {name!r} cannot be loaded ({error}). Check the name and the "
                f"network, or give a folder that holds {', '.join(conversion.FILES)}."
            ) from error
        self.name = name

    def words(self, sound: np.ndarray, language: str | None) -> list[tuple[float, float, str]]:
        """Gives the start, end and text of each word in up to 30 seconds of sound.

        A word's text begins with the space before it. Without a `language`, that is detected.
        """
        known = self._model.supported_languages
        if language and language not in known:
            raise InputError(f"{self.name}: {unknown('language', language, known)}")
        words: list[tuple[float, float, str]] = []
        try:
            segments, _ = self._model.transcribe(
                sound,
                language=language or "en",  # With `multilingual`, this only saves a first pass.
                multilingual=not language and len(known) > 1,
                beam_size=1,
                best_of=1,
                temperature=[0, 0.4],  # A loop gets one more try. Five would cost a minute.
                log_prob_threshold=None,
                no_speech_threshold=None,
                word_timestamps=True,
                condition_on_previous_text=False,
            )
            for segment in segments:
                if not is_invented(segment.text, segment.no_speech_prob, segment.avg_logprob):
                    words += [(float(w.start), float(w.end), w.word) for w in segment.words]
                # It would go on to the silence after the last word, and make something of that.
                if segment.end > len(sound) / RATE - _LEFT_OVER_SECONDS:
                    break
        except (RuntimeError, ValueError, IndexError) as error:
            raise ModelError(f"The speech model {self.name} failed: {error}") from error
        return words


def _fetched(name: str) -> tuple[Path, str]:
    """Gives the model's folder and its revision. One that was downloaded needs no network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder, model_source(name)
    cached = [try_to_load_from_cache(name, file) for file in conversion.FILES]
    if all(isinstance(path, str) for path in cached):
        folder = Path(str(cached[0])).parent
    else:
        log.warning("Downloading the speech model %s from the model hub. This is done once.", name)
        folder = Path(snapshot_download(name, allow_patterns=list(conversion.FILES)))
    return folder, folder.name


def _converted(source: Path) -> Path:
    """Gives the model in CTranslate2's format. The conversion is kept in lab's cache."""
    key = hashlib.sha256(repr((_FORMAT, model_source(source))).encode()).hexdigest()[:32]
    target = lab_home() / "cache" / "whisper" / key
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with file_lock(target.parent / ".lock"), TemporaryDirectory(dir=target.parent) as parent:
            if not target.is_dir():
                (draft := Path(parent) / key).mkdir()
                conversion.convert(source, draft)
                draft.rename(target)
    return target


def load_whisper(name: str = WHISPER) -> LocalWhisper:
    """Gives the model of that name, which each process loads once."""
    return _models(name).get()


@loaded_once
def _models(name: str) -> PerProcess[LocalWhisper]:
    return PerProcess(partial(LocalWhisper, name))
