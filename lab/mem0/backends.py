"""From each section of the config to what it names. What lab lacks is refused by name."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from lab.errors import InputError, unknown
from lab.files import lab_home
from lab.mem0 import providers
from lab.mem0.configs.base import MemoryConfig, Section, problems
from lab.models import cross_encoder
from lab.models.encoder import DEFAULT_ENCODER, Encoder, load_encoder
from lab.models.llm import DEFAULT_MODEL, LLM, LLMConfig
from lab.models.openai_encoder import OpenAIEncoder

CONCURRENCY = 64
_SAMPLING = {"temperature": 0.1, "top_p": 0.1}
"""mem0's defaults, without its cap on tokens, which a model may spend on thinking alone."""
_COMPATIBLE = "For any OpenAI-compatible server, use the provider 'openai' with openai_base_url."
_LOCAL = ("huggingface", "local")

Options = TypeVar("Options", bound=BaseModel)


def _given(
    name: str, section: Section | None, providers: Collection[str], hint: str = ""
) -> dict[str, Any]:
    """Gives the options that are set, once the provider is checked."""
    section = section or Section()
    if section.provider and section.provider not in providers:
        raise InputError(
            f"{unknown(f'{name} provider', section.provider, providers)} {hint}".strip()
        )
    return {k: v for k, v in (section.config or {}).items() if v is not None}


def _validated(name: str, kind: type[Options], options: dict[str, Any]) -> Options:
    for key in options.keys() - kind.model_fields.keys():
        raise unknown(f"{name} option", key, kind.model_fields)
    try:
        return kind.model_validate(options)
    except ValidationError as error:
        raise problems(f"The {name} section", error) from None


def open_llm(section: Section | None) -> LLM | None:
    """Gives the section's model, else the one that `OPENAI_MODEL` names, else none."""
    from_env = LLMConfig.from_env()
    if not (section or from_env):
        return None
    given = _given("llm", section, providers.COMPATIBLE, _COMPATIBLE)
    if not section:
        providers.refuse_two_keys()
    if from_env and not given.get("model"):
        given["model"] = from_env.model
    sampling = {} if given.pop("is_reasoning_model", False) else _SAMPLING
    options = providers.endpoint_options("llm", section.provider if section else None, given)
    defaults = {"model": DEFAULT_MODEL, "concurrency": CONCURRENCY, **sampling}
    setting = "`model` in the config's llm section" if section else "OPENAI_MODEL"
    return LLM(_validated("llm", LLMConfig, defaults | options), setting=setting)


class _LocalEmbedder(BaseModel):
    model: str | None = None
    embedding_dims: PositiveInt | None = None


class _RemoteEmbedder(_LocalEmbedder):
    api_key: SecretStr | None = None
    base_url: str | None = None
    headers: dict[str, SecretStr] | None = None


def open_encoder(section: Section | None) -> Encoder:
    """Gives the section's embedder, or else the default one, which runs in the process."""
    if not section:
        return load_encoder(DEFAULT_ENCODER)
    given = _given("embedder", section, [*providers.EMBEDDING, *_LOCAL], _COMPATIBLE)
    if section.provider not in _LOCAL:
        given = providers.endpoint_options("embedder", section.provider, given)
        remote = _validated("embedder", _RemoteEmbedder, given)
        # As in mem0, only OpenAI is asked for a size. Other servers may refuse to be asked.
        size = remote.embedding_dims if section.provider in (None, *providers.OPENAI) else None
        model = remote.model or "text-embedding-3-small"
        setting = "`model` in the config's embedder section"
        return OpenAIEncoder(
            model, remote.base_url, remote.api_key, size, headers=remote.headers, setting=setting
        )
    options = _validated("embedder", _LocalEmbedder, given)
    try:
        return load_encoder(options.model or DEFAULT_ENCODER)
    except InputError:
        if section.provider == "local":
            raise
        return load_encoder(f"st:{options.model}")


class _VectorStore(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: Path | None = None
    collection_name: str = Field(default="mem0", pattern=r"^\w[\w. -]{0,99}$")
    distance_strategy: Literal["euclidean", "inner_product", "cosine"] = "euclidean"
    embedding_model_dims: PositiveInt | None = None  # The embedder decides.
    normalize_L2: bool = False  # Vectors always have length 1.


class Location(NamedTuple):
    """Where a store's files are, and which kind of FAISS index mirrors it."""

    folder: Path
    collection: str
    euclidean: bool

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.collection}.{suffix}"


def locate(config: MemoryConfig, folder_name: str) -> Location:
    """Gives the place that the config names, or else the folder of that name in `LAB_HOME`."""
    given = _given("vector_store", config.vector_store, ["faiss"])
    options = _validated("vector_store", _VectorStore, given)
    history = config.history_db_path
    beside_history = Path(history).parent if history and history != ":memory:" else None
    folder = (options.path or beside_history or lab_home() / folder_name).expanduser().resolve()
    return Location(folder, options.collection_name, options.distance_strategy == "euclidean")


class RerankerOptions(BaseModel):
    """The `reranker` section: a cross-encoder, and the most hits that it lets through."""

    model: str = cross_encoder.DEFAULT
    top_k: PositiveInt | None = None
    device: Literal["cpu"] = "cpu"


def open_reranker(section: Section | None) -> RerankerOptions | None:
    """Checks the section, and loads its model, so that a wrong name fails at once."""
    if not section:
        return None
    given = _given("reranker", section, ["sentence_transformer", "huggingface"])
    options = _validated("reranker", RerankerOptions, given)
    cross_encoder.load_cross_encoder(options.model)
    return options
