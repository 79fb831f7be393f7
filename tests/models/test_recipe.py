"""An ONNX folder is used as its sentence-transformers settings declare, or refused."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from lab.errors import InputError
from lab.files import file_checksum
from lab.models.encoder import load_encoder
from lab.models.onnx_encoder import MINILM_REPO, MINILM_REVISION

TEXT = "My puppy barks at night"
PROMPTS = {"prompts": {"query": "Find this: ", "passage": "A note: "}}


def minilm(name):
    return Path(hf_hub_download(MINILM_REPO, name, revision=MINILM_REVISION))


def make(folder, pooling, model=None, more=(), network="onnx/model_quantized.onnx"):
    kinds = {"Transformer": "", "Pooling": "1_Pooling", **dict.fromkeys(more, "2_More")}
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (kind, path) in enumerate(kinds.items())
    ]
    files = {
        "modules.json": modules,
        "1_Pooling/config.json": {"word_embedding_dimension": 384, **pooling},
        "config_sentence_transformers.json": model or {},
        "sentence_bert_config.json": {"max_seq_length": 32},
    }
    for name in ("onnx", "1_Pooling"):
        (folder / name).mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "onnx/model.onnx").symlink_to(minilm(network))
    for name in ("tokenizer.json", "onnx/tokenizer.json"):
        (folder / name).symlink_to(minilm("tokenizer.json"))
    return folder


def first_token(text):
    tokenizer = Tokenizer.from_file(str(minilm("tokenizer.json")))
    tokenizer.no_padding()
    ids = np.array([tokenizer.encode(text).ids])
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    session = onnxruntime.InferenceSession(minilm("onnx/model_quantized.onnx"))
    vector = session.run(None, feed)[0][0, 0]
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("part", ["", "onnx"])
def test_a_folder_that_pools_by_the_first_token_has_its_prompts(tmp_path, part):
    encoder = load_encoder(make(tmp_path, {"pooling_mode_cls_token": True}, PROMPTS) / part)
    assert encoder.encode([TEXT])[0] @ first_token(f"A note: {TEXT}") > 0.9999
    assert encoder.encode([TEXT], query=True)[0] @ first_token(f"Find this: {TEXT}") > 0.9999
    assert not np.allclose(*encoder.encode([f"{TEXT} " * 20 + end for end in ("dog", "volcano")]))


def test_only_a_folder_whose_vectors_differ_from_the_plain_ones_has_another_name(tmp_path_factory):
    plain, other = (
        load_encoder(make(tmp_path_factory.mktemp("model"), {"pooling_mode": mode}))
        for mode in ("mean", "cls")
    )
    assert plain.name == f"onnx-{file_checksum(minilm('onnx/model_quantized.onnx'))[:16]}"
    assert np.array_equal(plain.encode([f"{TEXT} " * 20]), load_encoder().encode([f"{TEXT} " * 20]))
    assert other.name != plain.name


@pytest.mark.parametrize(
    ("pooling", "more", "named"),
    [
        ({"pooling_mode": "mean"}, ["Dense"], "a Dense module.*st:"),
        ({"pooling_mode_weightedmean_tokens": True}, [], "weightedmean.*st:"),
        ({"pooling_mode": ["cls", "max"]}, [], "cls and max.*st:"),
        ({"pooling_mode": 7}, [], "cannot be read"),
    ],
)
def test_what_cannot_be_done_as_declared_is_refused(tmp_path, pooling, more, named):
    with pytest.raises(InputError, match=named):
        load_encoder(make(tmp_path, pooling, more=more))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pooling", "model"),
    [
        ({"pooling_mode": "cls"}, {"prompts": {"query": "Find this: "}}),
        ({"pooling_mode": "max"}, {"prompts": {"query": "Find: ", "document": "Note: "}}),
        ({"pooling_mode": "lasttoken"}, {"truncate_dim": 64}),
        ({"pooling_mode": "mean", "include_prompt": False}, {"prompts": {"query": "Find this: "}}),
    ],
)
def test_a_folder_agrees_with_sentence_transformers(tmp_path, pooling, model):
    library = pytest.importorskip("sentence_transformers")
    folder = make(tmp_path, pooling, model, network="onnx/model.onnx")
    for name in ("config.json", "model.safetensors", "tokenizer_config.json"):
        (folder / name).symlink_to(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name))
    theirs = library.SentenceTransformer(str(folder))
    for query, encode in [(True, theirs.encode_query), (False, theirs.encode_document)]:
        expected = encode([TEXT], normalize_embeddings=True)
        for name in (folder, f"st:{folder}"):
            assert np.allclose(load_encoder(name).encode([TEXT], query), expected, atol=1e-4)
