"""Settings, from arguments, then `EXTREMIS_*` variables, then a `.env` file."""

import os
from importlib.util import find_spec
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from lab.attention import Thresholds
from lab.engine.serving import EXTREMIS_CHUNK_CHARS, EXTREMIS_MIN_SIMILARITY
from lab.errors import InputError, unknown
from lab.extremis.records import CHARS_PER_TOKEN
from lab.files import lab_home
from lab.models.llm import LLM, LLMConfig
from lab.ranking.reranking import Prior
from lab.writing.faithfulness import NLI_MODEL, EntailmentCheck, SupportCheck, word_overlap

PathText = Annotated[
    str,
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value),
]
Cosine = Annotated[float, Field(ge=-1)]

_LACKING = {
    ("store", "postgres_", "chroma_", "pinecone_", "s3_"): "lab stores memories in SQLite only",
    ("observe", "traces_"): "lab has no tracing",
    ("self_consistency_", "consistency_"): "lab asks the model for claims once",
}


class Config(BaseSettings):
    """The settings of `Extremis`, from arguments, then `EXTREMIS_*` variables, then `.env`."""

    model_config = SettingsConfigDict(
        env_prefix="EXTREMIS_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        extra="ignore",  # A .env file holds other programs' settings too.
        hide_input_in_errors=True,
        validate_assignment=True,
        allow_inf_nan=False,
    )

    namespace: str = Field("default", min_length=1)
    """Keeps these memories, their log and their graph apart from others in the same files."""
    extremis_home: PathText = Field(
        default_factory=lambda: str(lab_home() / "extremis"),
        validation_alias=AliasChoices("extremis_home", "extremis_extremis_home"),
        min_length=1,
    )
    """The folder for the log and the database."""
    log_dir: PathText = ""
    """The log's folder, if it is not `log` in the home folder."""
    local_db_path: PathText = ""
    """The database file, if it is not `local.db` in the home folder."""

    embedder: PathText = "all-MiniLM-L6-v2"
    """The name or folder of the model that embeds texts."""
    embedding_dim: int = 384
    openai_api_key: SecretStr = SecretStr("")
    chunk_size: int = Field(EXTREMIS_CHUNK_CHARS // CHARS_PER_TOKEN, ge=0)
    """A longer message is stored in chunks of about this many tokens. 0 keeps it whole."""

    rl_alpha: float = Field(0.5, ge=0)
    """How strongly the outcomes that were reported move a memory's rank."""
    recency_half_life_days: float = Field(90, gt=0)
    """The age at which a memory has lost half of the rank that it can lose by ageing."""
    recency_floor: float = Field(Prior.floor, ge=0, le=1)
    """The share of its rank that a memory keeps however old it is."""
    recall_min_relevance: Cosine = EXTREMIS_MIN_SIMILARITY
    """The least cosine similarity of a match, where `recall` is given no `min_score`."""
    dedup_similarity_threshold: Cosine = 0.92
    """The cosine similarity from which `remember_now` asks whether a text replaces another."""
    confidence_half_life_days: float = Field(180, gt=0)
    """The age at which a result's `effective_confidence` has halved."""

    attention_full_threshold: int = 75
    attention_standard_threshold: int = 50
    attention_minimal_threshold: int = 25

    llm: LLMConfig | None = None
    """The language model that consolidates and compacts."""
    consolidation_model: str = ""
    """A model's name, which takes the place of the one in `llm` or `OPENAI_MODEL`."""
    auto_consolidate: bool = False
    """Whether to consolidate in the background after every `auto_consolidate_every` messages."""
    auto_consolidate_every: int = Field(50, gt=0)
    consolidate_on_session_end: bool = False
    """Whether to consolidate in the background whenever the `conversation_id` changes."""

    enable_faithfulness_check: bool = True
    """Whether each fact that the language model writes is checked against the entries it cites."""
    faithfulness_nli_model: PathText = NLI_MODEL
    """The name or folder of the model that checks them. It needs the `faithfulness` extra."""
    faithfulness_pass_threshold: float = Field(0.85, ge=0, le=1)
    """The least chance of entailment at which a fact is SUPPORTED."""
    faithfulness_grey_zone_low: float = Field(0.5, ge=0, le=1)
    """From this chance up to the threshold, a fact is UNVERIFIABLE and never CONTRADICTED."""

    # Extremis reads none of these three either.
    consolidation_hard_model: str = ""
    consolidation_idle_minutes: int = 30
    consolidation_daily_hour: int = 4

    # For parts of Extremis that lab lacks. Any value but the default, or "off", is refused.
    store: str = "sqlite"
    postgres_url: str = ""
    chroma_path: str = ""
    pinecone_api_key: str = ""
    pinecone_index: str = "extremis"
    pinecone_score_db: str = ""
    s3_vectors_bucket: str = ""
    s3_vectors_index: str = "extremis"
    s3_vectors_region: str = ""
    s3_vectors_score_db: str = ""
    observe: bool = False
    traces_path: str = ""
    self_consistency_n: int = 3
    self_consistency_temperature: float = 0.7
    self_consistency_layers: str = "identity,semantic"
    consistency_threshold: float = 0.85

    def __init__(self, **values: Any) -> None:
        for name in values:
            if name not in Config.model_fields and not name.startswith("_"):
                raise unknown("Config field", name, Config.model_fields)
        try:
            super().__init__(**values)
        except ValidationError as error:
            problems = (" ".join([*map(str, p["loc"]), p["msg"]]) for p in error.errors())
            raise InputError(
                f"Config: {'; '.join(problems).replace('Value error, ', '')}"
            ) from None

    @model_validator(mode="after")
    def _refuse_what_is_lacking(self) -> Self:
        for prefixes, why in _LACKING.items():
            for name, value in self:
                if (
                    name.startswith(prefixes)
                    and value
                    and value != Config.model_fields[name].default
                ):
                    shown = f"store={value!r}" if name == "store" else name  # Some hold keys.
                    raise ValueError(
                        f"{shown} is not supported: {why}. Remove it, or EXTREMIS_{name.upper()}."
                    )
        return self

    def resolved_log_dir(self) -> str:
        """Gives the folder that the log is kept in."""
        return self.log_dir or f"{self.extremis_home}/log"

    def resolved_local_db_path(self) -> str:
        """Gives the path of the database file."""
        return self.local_db_path or f"{self.extremis_home}/local.db"

    def prior(self) -> Prior:
        """Gives the settings by which reported outcomes and age weigh a match."""
        return Prior(self.rl_alpha, self.recency_half_life_days, self.recency_floor)

    def thresholds(self) -> Thresholds:
        """Gives the lowest score of each attention level."""
        return Thresholds(*(getattr(self, f"attention_{n}_threshold") for n in Thresholds._fields))

    def support_check(self) -> SupportCheck | None:
        """Gives the check of a language model's facts, or None if it is turned off.

        It is the NLI model. Without the `faithfulness` extra it is the overlap of words, unless a
        `faithfulness_*` setting asks for the model, whose loading then fails.
        """
        if not self.enable_faithfulness_check:
            return None
        is_asked_for = any(name.startswith("faithfulness_") for name in self.model_fields_set)
        if not (is_asked_for or find_spec("sentence_transformers")):
            return word_overlap
        return EntailmentCheck(
            self.faithfulness_nli_model,
            self.faithfulness_pass_threshold,
            self.faithfulness_grey_zone_low,
        )

    def language_model(self) -> LLM | None:
        """Gives `llm`, else the model that `OPENAI_MODEL` names. None means the local rules."""
        chosen = self.llm or LLMConfig.from_env()
        if self.consolidation_model:
            named = LLMConfig(model=self.consolidation_model)
            chosen = (chosen or named).model_copy(update={"model": named.model})
        if chosen and not self.llm and self.openai_api_key.get_secret_value():
            chosen = chosen.model_copy(update={"api_key": self.openai_api_key})
        if not chosen:
            return None
        if chosen.model.startswith("claude") and not chosen.address():
            raise InputError(
                f"{chosen.model} is Anthropic's, and with no address the text would go to OpenAI. "
                "Set OPENAI_BASE_URL to https://api.anthropic.com/v1 and OPENAI_API_KEY to its key."
            )
        named_by = "`model` in Config.llm" if self.llm else "OPENAI_MODEL"
        return LLM(chosen, setting="consolidation_model" if self.consolidation_model else named_by)
