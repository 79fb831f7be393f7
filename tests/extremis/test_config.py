import pytest

from lab.errors import InputError
from lab.extremis import Config


def test_defaults(lab_home):
    config = Config()
    assert config.resolved_log_dir() == f"{lab_home / 'extremis'}/log"
    assert (config.rl_alpha, config.recency_half_life_days, config.chunk_size) == (0.5, 90, 200)
    assert (config.recall_min_relevance, config.dedup_similarity_threshold) == (0.05, 0.92)
    assert config.language_model() is None


def test_arguments_beat_variables_which_beat_a_dotenv_file(tmp_path, monkeypatch):
    lines = "\ufeffEXTREMIS_CHUNK_SIZE=7\r\nOTHER_TOOL=1\r\nEXTREMIS_NAMESPACE=file\r\n"
    (tmp_path / ".env").write_bytes(lines.encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EXTREMIS_NAMESPACE", "variable")
    monkeypatch.setenv("EXTREMIS_RL_ALPHA", "0.1")
    config = Config(rl_alpha=0.2)
    assert (config.chunk_size, config.namespace, config.rl_alpha) == (7, "variable", 0.2)


@pytest.mark.parametrize("variable", ["EXTREMIS_HOME", "EXTREMIS_EXTREMIS_HOME"])
def test_the_home_has_two_variables(monkeypatch, variable):
    monkeypatch.setenv(variable, "somewhere")
    assert Config().resolved_local_db_path() == "somewhere/local.db"
    assert Config(extremis_home="here").extremis_home == "here"


def test_paths_can_be_set_apart(make, tmp_path):
    make(log_dir=tmp_path / "logs", local_db_path=tmp_path / "db" / "m.db").remember("hello")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["db", "logs"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"store": "pinecone"}, "store='pinecone' is not supported"),
        ({"postgres_url": "postgres://u:hunter2@db/x"}, "postgres_url is not supported"),
        ({"observe": True}, "observe is not supported"),
        ({"self_consistency_n": 5}, "self_consistency_n is not supported"),
        ({"namspace": "x"}, "Did you mean 'namespace'"),
        ({"recency_half_life_days": 0}, "recency_half_life_days"),
        ({"llm": {"api_key": "hunter2"}}, "llm model"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        Config(**settings)
    assert "hunter2" not in str(refusal.value)


def test_switching_off_what_is_lacking_is_fine():
    assert Config(self_consistency_n=0, enable_faithfulness_check=False).self_consistency_n == 0


def test_the_environment_turns_the_llm_on_and_keys_are_not_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    config = Config(consolidation_model="small", openai_api_key="hunter2")
    assert config.language_model().config.model == "small"
    assert "hunter2" not in f"{config!r} {config.model_dump_json()}"


def test_attention_uses_the_configs_thresholds(make):
    result = make().score_attention("please help?", "bo", "group", allowlist={"bo"})
    assert (result.score, result.level) == (100, "full")
    assert "allowlisted" in result.reason
    assert make().score_attention("hello").level == "minimal"
    assert make(attention_full_threshold=35).score_attention("hello").level == "full"
    assert make().score_attention("hello", "ann", owner_ids={"ann"}).score == 100
    assert make().score_attention("hello", context={"already_answered": True}).level == "ignore"
