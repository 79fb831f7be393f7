import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.errors import ModelError
from lab.models.embedding_cache import CachedEncoder
from lab.models.encoder import load_encoder
from lab.models.onnx_encoder import minilm_tokenizer
from lab.models.static import table
from lab.models.static.encoder import word_tokenizer

TEXTS = st.text("ab Z\n.,'é成都😀1" + "x" * 3, max_size=60)


def test_its_vectors_are_near_the_default_encoders():
    texts = lab.load("sample").turns["text"].tolist()[:40]
    cosines = load_encoder("static").encode(texts) @ load_encoder().encode(texts).T
    assert cosines.diagonal().mean() > 0.7
    assert (cosines.argmax(axis=1) == np.arange(40)).mean() > 0.9


def test_the_shipped_fit_is_the_one_whose_vectors_stores_hold():
    """If this fails, give the encoder a new name, so that older stores are not misread."""
    assert load_encoder("static").revision == "1-751bff37182d-355206411208"


def test_word_by_word_it_gives_the_tokens_of_the_whole_text():
    whole, tokenize = minilm_tokenizer(), word_tokenizer()

    @given(TEXTS)
    def check(text):
        assert tokenize(text) == whole.encode(text, add_special_tokens=False).ids

    check()


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_a_vector_does_not_depend_on_its_batch(texts):
    encoder = load_encoder("static")
    assert np.array_equal(encoder.encode(texts), [encoder.encode([text])[0] for text in texts])


def test_a_long_text_is_read_to_its_end():
    long, same = load_encoder("static").encode(["tea " * 900 + "piano " * 900, "tea piano"])
    assert long @ same == pytest.approx(1, abs=1e-4)


def test_its_vectors_are_not_kept_on_disk(tmp_path):
    encoder = load_encoder("static")
    assert np.array_equal(CachedEncoder(encoder, tmp_path).encode(["Hi"]), encoder.encode(["Hi"]))
    assert not list(tmp_path.iterdir())


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Gives an empty cache, and a list with an item for each time that the network would run."""
    calls = []

    def features():
        calls.append(None)
        return np.ones((table.SHAPE[0], table.SHAPE[1] + 1), np.float32)

    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(table, "token_features", features)
    return calls


def test_of_several_builders_one_does_the_work(builds):
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: table.load_table(), range(4)))
    assert len(builds) == 1
    assert all(np.array_equal(tables[0][-1], other[-1]) for other in tables)


def test_an_interrupted_build_leaves_no_table_and_no_lock(builds, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", interrupt)
        with pytest.raises(KeyboardInterrupt):
            table.load_table()
    assert [file.suffix for file in table.table_path().parent.iterdir()] == [".lock"]
    assert table.load_table().shape == table.SHAPE


@pytest.mark.parametrize("size", [0, 50, 100_000])
def test_a_table_that_is_cut_short_is_made_again(builds, size):
    last = table.load_table()[-1].copy()
    os.truncate(path := table.table_path(), size)
    (draft := path.with_name(f".{path.name}.killed.part")).touch()
    assert np.array_equal(table.load_table()[-1], last)
    assert len(builds) == 2
    assert not draft.exists()


def test_a_cache_that_cannot_be_written_is_named(builds, tmp_path):
    (tmp_path / "assets").touch()
    with pytest.raises(ModelError, match="HF_ASSETS_CACHE"):
        table.load_table()
