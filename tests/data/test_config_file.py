from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.config_file import read_config
from lab.errors import InputError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 20))


def read(tmp_path, content, name="c.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_config(tmp_path / name)


def test_values_mean_what_they_look_like(tmp_path):
    text = "\ufeffa: [no, 007, 1:30, 2024-01-02, 1e-3, 10_000, true, null]\r\nb:\r\n"
    assert read(tmp_path, text) == {
        "a": ["no", "007", "1:30", "2024-01-02", 0.001, 10000, True, None],
        "b": None,
    }


def test_anchors_merges_json_and_empty_files(tmp_path):
    assert read(tmp_path, "a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}")["b"] == {"x": 1, "y": 2}
    assert read(tmp_path, '\ufeff{\n\t"a": 1\n}', "c.JSON") == {"a": 1}
    assert read(tmp_path, "# nothing yet") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a:\n\tb: 1", "line 2.*not tabs"),
        ("a: 1\na: 2", "line 2: 'a' is given twice"),
        ("- a", "holds a list"),
        ("a: é".encode("utf-16"), "Save it as UTF-8"),
        ("a: !!python/name:builtins.len ''", "not valid YAML"),
        ("a: &a [*a]", "limit of 32"),
        ("a: " + "[" * 900 + "]" * 900, "limit of 32"),
        (BOMB, "limit of 100,000"),
        ("#" * 1_000_001, "limit of 1,000,000"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=rf"c\.yaml.*{message}"):
        read(tmp_path, content)


def test_a_broken_line_is_not_quoted_as_it_may_hold_a_key(tmp_path):
    with pytest.raises(InputError) as caught:
        read(tmp_path, "api_key: 'sk-secret\nb: 1")
    assert "sk-secret" not in str(caught.value)


@given(text=st.text("ab:-[]{}&*!<|>?, \n\t'\"#.1e_", max_size=30))
def test_any_text_gives_a_mapping_or_an_input_error(text, tmp_path):
    with suppress(InputError):
        assert isinstance(read(tmp_path, text), dict)
