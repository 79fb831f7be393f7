"""The `vlm` section of the config, and the models and the sampler that it asks for."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from lab.engine.video.tools import ToolOptions
from lab.errors import InputError, unknown
from lab.models import vision
from lab.models.encoder import Encoder, load_encoder
from lab.models.llm import DEFAULT_MODEL, LLM, LLMConfig
from lab.models.openai_encoder import OpenAIEncoder
from lab.video.captioners import Captioner, EndpointCaptioner, LocalCaptioner
from lab.video.sampling.adaptive import AdaptiveSampler
from lab.video.sampling.samplers import FixedRateSampler, Sampler

# TeleMem's own add_mm and search_mm read none of these either.
_UNUSED = ("AOAI_", "SINGLE_CHOICE_QA", "MAX_ITERATIONS", "VIDEO_DATABASE_", "VIDEO_RESOLUTION")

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
    emb_client: str | None = None
    emb_model: str | None = None
    emb_api_key: SecretStr | None = None
    emb_dim: int | None = Field(default=None, gt=0)
    VIDEO_FPS: float | None = Field(default=None, gt=0, le=1000)
    CLIP_SECS: float = Field(default=10, ge=0.1)
    CAPTIONS: bool = True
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
            open_captioner=None if self.LITE_MODE else partial(self.captioner, optional=True),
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

    def captioner(self, optional: bool = False) -> Captioner | None:
        """Gives the vision model: the section's endpoint, or else a model in this process.

        If captions are `optional`, gives None when they are turned off or no model is installed.
        """
        if not self.CAPTIONS and optional:
            return None
        if not self.CAPTIONS:
            raise InputError("vlm.CAPTIONS is false, so there must be a subtitle_path. Give one.")
        if llm := self.endpoint():
            return EndpointCaptioner(llm)
        if optional and not (vision.is_installed() or self.vlm_client or self.vlm_model):
            return None
        name = self.vlm_model or vision.SMOLVLM
        return LocalCaptioner(str(Path(name).expanduser()) if name.startswith("~") else name)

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
        try:
            config = LLMConfig(
                model=self.vlm_model or DEFAULT_MODEL,
                base_url=self.vlm_client,
                api_key=self._key(self.vlm_api_key),
                temperature=self.temperature,
                timeout=180,
            )
        except ValidationError as error:
            raise _explained(error, "vlm_client") from None
        return LLM(config, setting="vlm_model in the config's vlm section")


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
