"""The real model server of `make test-llm`, for tests with `real_server` in their name."""

import os

import pytest

from lab.models.llm import LLMConfig


def real_llm_config(*, vision=False, **settings):
    """Skips the calling test unless a server has been started for it."""
    url = os.environ.get("LAB_TEST_LLM_URL")
    model = os.environ.get("LAB_TEST_VLM_MODEL" if vision else "LAB_TEST_LLM_MODEL")
    if not (url and model):
        pytest.skip("needs a real model server: run `make test-llm`")
    usual = {"temperature": 0, "max_tokens": 200, "timeout": 600, "retries": 0, "concurrency": 1}
    return LLMConfig(model=model, base_url=url, **{**usual, **settings})
