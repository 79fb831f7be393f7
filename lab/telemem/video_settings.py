"""The `vlm` section of the config, and the models and the sampler that it asks for."""

import logging
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from lab.errors import InputError, unknown
from lab.models import vision
from lab.models.encoder import Encoder
from lab.models.llm import LLM, LLMConfig
from lab.models.openai_encoder import OpenAIEncoder
from lab.video.adaptive import Adaptive
from lab.video.captioners import Captioner, EndpointCaptioner, LocalCaptioner
from lab.video.samplers import FixedRate, Sampler

HOSTED_MODEL = "gpt-4.1-mini"
# TeleMem's own add_mm and search_mm read none of these either.
_UNUSED = ("AOAI_", "SINGLE_CHOICE_QA", "MAX_ITERATIONS", "VIDEO_DATABASE_", "VIDEO_RESOLUTION")

log = logging.getLogger(__name__)


class VideoSettings(BaseModel):
    """docs/video.md explains each key."""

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
        for key in section:
            if key not in cls.model_fields and not str(key).startswith(_UNUSED):
                log.warning("%s", unknown("vlm setting", key, cls.model_fields))
        given = [*section.items(), *overrides.items()]
        try:
            return cls.model_validate({k: v for k, v in given if v is not None and v != ""})
        except ValidationError as error:
            raise _explained(error) from None

    def sampler(self) -> Sampler:
        return FixedRate(fps=self.VIDEO_FPS) if self.VIDEO_FPS else Adaptive()

    def endpoint(self) -> LLM | None:
        """The vision endpoint that this section names, if it names one."""
        if self.vlm_client == "local" or not (self.vlm_client or self._key(self.vlm_api_key)):
            return None
        return self._llm()

    def captioner(self, optional: bool = False) -> Captioner | None:
        """None only if captions are turned off, or are `optional` and no model is to be had."""
        if not self.CAPTIONS and optional:
            return None
        if not self.CAPTIONS:
            raise InputError("vlm.CAPTIONS is false, so there must be a subtitle_path. Give one.")
        if self.vlm_client != "local" and (self.endpoint() or LLMConfig.from_env()):
            return EndpointCaptioner(self._llm())
        if optional and not (vision.is_installed() or self.vlm_client or self.vlm_model):
            return None
        return LocalCaptioner(self.vlm_model or vision.SMOLVLM)

    def encoder(self, default: Encoder) -> Encoder:
        if not self.emb_model:
            return default
        # Other models have one size, and their servers refuse to be asked for any.
        size = self.emb_dim if "text-embedding-3" in self.emb_model else None
        return OpenAIEncoder(self.emb_model, self.emb_client, self._key(self.emb_api_key), size)

    def _key(self, own: SecretStr | None) -> SecretStr | None:
        return own or self.OPENAI_API_KEY

    def _llm(self) -> LLM:
        try:
            config = LLMConfig(
                model=self.vlm_model or HOSTED_MODEL,
                base_url=self.vlm_client,
                api_key=self._key(self.vlm_api_key),
                temperature=self.temperature,
                timeout=180,
            )
        except ValidationError as error:
            raise _explained(error, "vlm_client") from None
        return LLM(config)


def _explained(error: ValidationError, name: str = "") -> InputError:
    """Without the value, which may be a key."""
    fault = error.errors()[0]
    return InputError(f"The vlm setting {name or fault['loc'][0]}: {fault['msg']}.")
