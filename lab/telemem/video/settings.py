"""The `vlm` section of the config, and the models and the sampler that it asks for."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from lab.engine.video.tools import ToolOptions
from lab.errors import InputError, unknown
from lab.models import ocr, vision
from lab.models.encoder import Encoder, load_encoder
from lab.models.llm import DEFAULT_MODEL, LLM, LLMConfig
from lab.models.openai_encoder import OpenAIEncoder
from lab.models.speech import whisper
from lab.video.captioners import Captioner, EndpointCaptioner, LocalCaptioner
from lab.video.memories import Source
from lab.video.sampling.adaptive import AdaptiveSampler
from lab.video.sampling.samplers import FixedRateSampler, Sampler
from lab.video.speech.transcribers import EndpointTranscriber, LocalTranscriber, Transcriber
from lab.video.watching import Watcher

# TeleMem's own add_mm and search_mm read none of these either.
_UNUSED = ("AOAI_", "SINGLE_CHOICE_QA", "MAX_ITERATIONS", "VIDEO_DATABASE_", "VIDEO_RESOLUTION")
_HOSTED_WHISPER = "whisper-1"

log = logging.getLogger(__name__)


class VideoSettings(BaseModel):
    """The keys of the `vlm` section, which docs/guide/video.md explains.

    Only the section decides whether an endpoint is used. The environment never turns one on.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    vlm_client: str | None = None
    vlm_model: str | None = None
    vlm_api_key: SecretStr | None = None
    OPENAI_API_KEY: SecretStr | None = None
    temperature: float = Field(default=0.3, ge=0, le=2)
    asr_client: str | None = None
    asr_model: str | None = None
    asr_api_key: SecretStr | None = None
    asr_language: str | None = None
    emb_client: str | None = None
    emb_model: str | None = None
    emb_api_key: SecretStr | None = None
    emb_dim: int | None = Field(default=None, gt=0)
    VIDEO_FPS: float | None = Field(default=None, gt=0, le=1000)
    CLIP_SECS: float = Field(default=10, ge=0.1)
    CAPTIONS: bool = True
    SPEECH: bool = True
    SCREEN_TEXT: bool = True
    LITE_MODE: bool = True
    GLOBAL_BROWSE_TOPK: int = Field(default=300, gt=0)
    AOAI_TOOL_VLM_MAX_FRAME_NUM: int = Field(default=50, gt=0)
    OVERWRITE_CLIP_SEARCH_TOPK: int = Field(default=0, ge=0)

    @classmethod
    def read(cls, section: Mapping[str, Any], **overrides: Any) -> "VideoSettings":
        """Checks the section. A keyword that is not None replaces the key of that name."""
        for key in section:
            if key not in cls.model_fields and not str(key).startswith(_UNUSED):
                log.warning("%s", unknown("vlm setting", key, cls.model_fields))
        given = [*section.items(), *overrides.items()]
        try:
            return cls.model_validate({k: v for k, v in given if v is not None and str(v).strip()})
        except ValidationError as error:
            raise _explained(error) from None

    def sampler(self) -> Sampler:
        """Gives the sampler that chooses the frames."""
        return FixedRateSampler(fps=self.VIDEO_FPS) if self.VIDEO_FPS else AdaptiveSampler()

    def tool_options(self) -> ToolOptions:
        """Gives the settings of the agent's tools."""
        return ToolOptions(
            browse_clips=self.GLOBAL_BROWSE_TOPK,
            search_clips=self.OVERWRITE_CLIP_SEARCH_TOPK or None,
            inspect_frames=self.AOAI_TOOL_VLM_MAX_FRAME_NUM,
            open_captioner=None if self.LITE_MODE else self.captioner,
        )

    def endpoint(self) -> LLM | None:
        """Gives the vision endpoint that the section names by address, key or hosted model."""
        if self.vlm_client or self.vlm_api_key:
            named = self.vlm_client != "local"
        elif self.vlm_model:
            named = not _is_local(self.vlm_model)
        else:
            named = bool(self.OPENAI_API_KEY)
        return self._llm() if named else None

    def watcher(self, sources: Collection[Source]) -> Watcher:
        """Gives the models for these sources of a recording, as far as there are any."""
        wanted: dict[Source, bool] = {
            "caption": self.CAPTIONS,
            "speech": self.SPEECH,
            "screen": self.SCREEN_TEXT,
        }
        return Watcher(
            self.captioner() if "caption" in sources else None,
            self._transcriber() if "speech" in sources else None,
            reads_text=self.SCREEN_TEXT and ocr.is_installed(),
            unwanted=[source for source in wanted if not wanted[source]],
        )

    def captioner(self) -> Captioner | None:
        """Gives the vision model: the section's endpoint, or else a model in this process.

        Gives None if captions are turned off, or if no model is named or installed.
        """
        if not self.CAPTIONS:
            return None
        if llm := self.endpoint():
            return EndpointCaptioner(llm)
        if not (vision.is_installed() or self.vlm_client or self.vlm_model):
            return None
        name = self.vlm_model or vision.SMOLVLM
        return LocalCaptioner(str(Path(name).expanduser()) if name.startswith("~") else name)

    def _transcriber(self) -> Transcriber | None:
        """Gives the speech model, as `captioner` does. Only `asr_` keys send sound anywhere."""
        if not self.SPEECH:
            return None
        if self.asr_client != "local" and (self.asr_client or self.asr_api_key):
            model = self.asr_model or _HOSTED_WHISPER
            config = self._config("asr_client", model, self.asr_client, self.asr_api_key)
            setting = "asr_model in the config's vlm section"
            return EndpointTranscriber(config, self.asr_language, setting=setting)
        if not (whisper.is_installed() or self.asr_client or self.asr_model):
            return None
        if self.asr_model and not _is_local(self.asr_model):
            raise InputError(
                f"asr_model is {self.asr_model!r}, which is not a folder or a name on the hub, "
                f"such as {whisper.WHISPER!r}. For a hosted model, add asr_client or asr_api_key."
            )
        return LocalTranscriber(self.asr_model or whisper.WHISPER, self.asr_language)

    def encoder(self, default: Encoder) -> Encoder:
        """Gives the embedder that the section names, or else `default`."""
        if not self.emb_model:
            return default
        if not (self.emb_client or self.emb_api_key) and (local := _local_encoder(self.emb_model)):
            return local
        key, setting = self._key(self.emb_api_key), "emb_model in the config's vlm section"
        return OpenAIEncoder(self.emb_model, self.emb_client, key, self.emb_dim, setting=setting)

    def _key(self, own: SecretStr | None) -> SecretStr | None:
        return own or self.OPENAI_API_KEY

    def _llm(self) -> LLM:
        model = self.vlm_model or DEFAULT_MODEL
        config = self._config("vlm_client", model, self.vlm_client, self.vlm_api_key)
        warm = config.model_copy(update={"temperature": self.temperature})
        return LLM(warm, setting="vlm_model in the config's vlm section")

    def _config(self, name: str, model: str, url: str | None, key: SecretStr | None) -> LLMConfig:
        """Gives an endpoint's settings. `name` is the key that holds its address."""
        try:
            return LLMConfig(model=model, base_url=url, api_key=self._key(key), timeout=180)
        except ValidationError as error:
            raise _explained(error, name) from None


def _is_local(model: str) -> bool:
    """Tells a Hugging Face name, such as "owner/model", or a folder from a hosted model's name."""
    return "/" in model or "\\" in model or Path(model).is_dir()


def _local_encoder(model: str) -> Encoder | None:
    """Gives the embedder that runs in this process under that name, or None for a hosted one."""
    try:
        return load_encoder(model)
    except InputError:
        return load_encoder(f"st:{model}") if _is_local(model) else None


def _explained(error: ValidationError, name: str = "") -> InputError:
    """Names the setting and its fault. The value is left out, since it may be a key."""
    fault = error.errors()[0]
    return InputError(f"The vlm setting {name or fault['loc'][0]}: {fault['msg']}.")
