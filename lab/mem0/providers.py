"""mem0's providers that are OpenAI-compatible endpoints, each as an address and a key."""

import os
from typing import Any, NamedTuple

from lab.errors import InputError, unknown
from lab.models.remote.endpoint import NO_KEY, address
from lab.models.remote.refusals import without_keys

OPENAI = ("openai", "openai_structured")
AZURE = ("azure_openai", "azure_openai_structured")


class _Provider(NamedTuple):
    url: str
    url_variable: str = ""
    key_variable: str = ""
    embedder: str = ""
    """The embedding model that mem0 takes if the section names none."""


_PROVIDERS = {
    "ollama": _Provider("http://localhost:11434", "OLLAMA_HOST", embedder="nomic-embed-text"),
    "vllm": _Provider("http://localhost:8000/v1", "VLLM_BASE_URL", "VLLM_API_KEY"),
    "lmstudio": _Provider(
        "http://localhost:1234/v1",
        embedder="nomic-ai/nomic-embed-text-v1.5-GGUF/nomic-embed-text-v1.5.f16.gguf",
    ),
    "deepseek": _Provider("https://api.deepseek.com", "DEEPSEEK_API_BASE", "DEEPSEEK_API_KEY"),
    "openrouter": _Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_BASE", "OPENROUTER_API_KEY"
    ),
}
COMPATIBLE = (*OPENAI, *_PROVIDERS, *AZURE)
EMBEDDING = tuple(name for name in COMPATIBLE if name != "deepseek")
_AZURE_KEYS = ("api_key", "azure_deployment", "azure_endpoint", "api_version", "default_headers")
_NOT_SENT = ("lmstudio_response_format", "site_url", "app_name")
"""The reply's format is in the prompt, and the other two only credit an app on OpenRouter."""


def endpoint_options(section: str, provider: str | None, given: dict[str, Any]) -> dict[str, Any]:
    """Gives a section's options with the provider's own turned into `base_url` and `api_key`.

    `section` is "llm" or "embedder". A provider other than OpenAI is never sent OpenAI's key.
    """
    options = {key: value for key, value in given.items() if key not in _NOT_SENT}
    if provider in (None, *OPENAI) and not (section == "llm" and _means_openrouter(options)):
        # Of the two variables for an address, mem0's embedder prefers the older.
        older = os.environ.get("OPENAI_API_BASE") if section == "embedder" else None
        if url := options.pop("openai_base_url", None) or options.get("base_url") or older:
            options["base_url"] = url
        return options
    if provider in AZURE:
        options |= _azure(section, options.pop("azure_kwargs", {}))
    else:
        name = provider if provider in _PROVIDERS else "openrouter"
        known = _PROVIDERS[name]
        url = options.pop(f"{name}_base_url", None) or os.environ.get(known.url_variable)
        options.setdefault("base_url", _with_path(name, url or known.url))
        options.setdefault("model", known.embedder if section == "embedder" else None)
        options["api_key"] = options.get("api_key") or os.environ.get(known.key_variable)
    if not options.get("model"):
        server = without_keys(options["base_url"])
        raise InputError(f"The {section} section names no model for {server}. Add its `model`.")
    return options | {"api_key": options["api_key"] or NO_KEY}


def refuse_two_keys() -> None:
    """With no `llm` section, nothing says which of two services' keys is meant for this program."""
    if _means_openrouter({}) and os.environ.get("OPENAI_API_KEY"):
        raise InputError(
            "OPENAI_MODEL names a model, but both OPENAI_API_KEY and OPENROUTER_API_KEY are set. "
            "Say where the text should go: set OPENAI_BASE_URL, or unset one of the keys."
        )


def _means_openrouter(options: dict[str, Any]) -> bool:
    """As in mem0, its key turns the provider "openai" to OpenRouter, unless another is given."""
    key = os.environ.get("OPENROUTER_API_KEY")
    says_where = address(options.get("openai_base_url") or options.get("base_url"))
    by_key = key and (options.get("api_key") or key) == key and not says_where
    return bool("openrouter_base_url" in options or by_key)


def _with_path(provider: str, url: str) -> str:
    """Ollama's address is that of its own API, and may be a bare host."""
    if provider != "ollama":
        return url
    root = url if "://" in url else f"http://{url}" + ("" if ":" in url else ":11434")
    return f"{root.rstrip('/').removesuffix('/v1')}/v1"


def _azure(section: str, azure_kwargs: Any) -> dict[str, Any]:
    """Uses Azure's v1 API, which takes the deployment as the model, and needs no version."""
    given = {key: value for key, value in dict(azure_kwargs).items() if value}
    for key in given.keys() - set(_AZURE_KEYS):
        raise unknown("azure_kwargs option", key, _AZURE_KEYS)
    prefix = "LLM_AZURE" if section == "llm" else "EMBEDDING_AZURE"
    url = given.get("azure_endpoint") or os.environ.get(f"{prefix}_ENDPOINT")
    key = given.get("api_key") or os.environ.get(f"{prefix}_OPENAI_API_KEY")
    if not (url and key):
        raise InputError(f"The {section} section needs azure_endpoint and api_key in azure_kwargs.")
    root = url.rstrip("/").removesuffix("/v1").removesuffix("/openai")
    options = {"base_url": f"{root}/openai/v1", "api_key": key}
    if "default_headers" in given:
        options["headers"] = given["default_headers"]
    deployment = given.get("azure_deployment") or os.environ.get(f"{prefix}_DEPLOYMENT")
    return options | ({"model": deployment} if deployment else {})
