import os
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from lab.errors import InputError, ModelError
from lab.models.cross_encoder import load_cross_encoder
from lab.models.embedding_cache import CachedEncoder
from lab.models.encoder import FunctionEncoder, load_encoder
from lab.models.onnx_encoder import MINILM_REPO, MINILM_REVISION
from lab.models.openai_encoder import OpenAIEncoder
from tests.scripted_server import ScriptedServer

TEXTS = ["My puppy barks", "Rates went up " * 30, "成都", "A dog", "!", "One more", "And another"]
FILLER = "The meeting covered the budget for the next quarter. " * 60


def test_a_vector_does_not_depend_on_its_batch():
    together = load_encoder().encode(TEXTS)
    assert np.array_equal(together, [load_encoder().encode([text])[0] for text in TEXTS])
    assert together[0] @ together[3] > together[0] @ together[1] + 0.3


def test_the_end_of_a_long_text_counts():
    ends = ["My puppy barks at the dog next door.", "The volcano erupted over the island."]
    dog, volcano, query = load_encoder().encode([*(FILLER + end for end in ends), "dog"])
    assert dog @ query > volcano @ query


def test_a_folder_gives_the_same_vectors(tmp_path):
    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        cached = hf_hub_download(MINILM_REPO, name, revision=MINILM_REVISION)
        (tmp_path / name.split("/")[-1]).symlink_to(cached)
    assert np.array_equal(load_encoder(tmp_path).encode(TEXTS), load_encoder().encode(TEXTS))


def test_an_unknown_encoder_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'minilm'"):
        load_encoder("minlm")


@pytest.mark.parametrize("reply", [[[1.0, np.nan]], [], [[1.0], [2.0]], None, [["x"]]])
def test_an_unusable_reply_is_an_error(reply):
    with pytest.raises(ModelError):
        FunctionEncoder("mine", lambda texts: reply).encode(["a"])


def test_the_cache_embeds_each_text_once_and_changes_no_vector(tmp_path):
    counts = []
    cold = CachedEncoder(load_encoder(), tmp_path, counts.append).encode(TEXTS[:3] * 2)
    warm = CachedEncoder(load_encoder(), tmp_path, counts.append).encode(TEXTS)
    assert counts == [3, 4]
    assert np.array_equal(warm, load_encoder().encode(TEXTS))
    assert np.array_equal(cold[3:], warm[:3])


def test_an_endpoint_gets_inputs_within_its_limits():
    with ScriptedServer() as server:
        encoder = OpenAIEncoder("m", server.config().base_url)
        vectors = encoder.encode(
            [
                "red cat",
                "".join(f"熊猫{n}。" for n in range(40_000)),
                *map(str, range(300)),
                "red cat",
            ]
        )
        batches = [request.body["input"] for request in server.requests]
    assert np.array_equal(vectors[0], vectors[-1])
    assert max(len(text.encode()) for batch in batches for text in batch) <= 8192
    assert max(len("".join(batch).encode()) for batch in batches) <= 300_000
    assert sum(text.count("熊猫") for batch in batches for text in batch) == 40_000


@pytest.mark.slow
def test_sentence_transformers_agree_with_onnx():
    pytest.importorskip("sentence_transformers")
    theirs = load_encoder("st:sentence-transformers/all-MiniLM-L6-v2")
    assert np.vecdot(theirs.encode(TEXTS), load_encoder("minilm-fp32").encode(TEXTS)).min() > 0.999
    assert not np.allclose(*theirs.encode([FILLER + "dog", FILLER + "volcano"]))


@pytest.mark.slow
def test_the_cross_encoder_prefers_the_answer():
    pytest.importorskip("sentence_transformers")
    texts = ["It rained for the whole of that long week", "Ann lives in Porto", "Ann is tall"]
    assert load_cross_encoder().score("Where does Ann live?", texts).argmax() == 1


FORK_AND_EXIT = """
import os, signal, sys
from lab.models.encoder import load_encoder

load_encoder("minilm").encode(["a text"])
if not (child := os.fork()):
    signal.alarm(20)
    sys.exit(0)
print(os.environ["ORT_DISABLE_TELEMETRY"], os.waitpid(child, 0)[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
def test_onnx_runtime_starts_no_uploader_so_a_forked_child_can_exit(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    done = subprocess.run([sys.executable, "-c", FORK_AND_EXIT], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0"], done.stderr
