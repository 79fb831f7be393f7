import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import ModelError
from lab.models.remote.refusals import error_within, reason_in
from lab.models.replies import Completion, find_json

FIELDS = st.sampled_from(["content", "refusal", "tool_calls", "function", "name", "arguments"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
)
OBJECTS = st.dictionaries(FIELDS, VALUES, min_size=1)


@given(OBJECTS, st.sampled_from(["{}", "```json\n{}\n```", "Here [1] it is: {} Enjoy {{it}}!"]))
def test_json_is_found_whatever_surrounds_it(value, wrapping):
    assert find_json(wrapping.format(json.dumps(value))) == value


@given(OBJECTS, st.data())
def test_no_part_of_cut_off_json_passes_for_the_answer(value, data):
    text = json.dumps(value)
    with pytest.raises(ValueError, match="broken"):
        find_json(text[: data.draw(st.integers(2, len(text) - 1))])


@pytest.mark.parametrize("text", ["[" * 100_000, '["\\ud83d"]'])
def test_json_that_python_cannot_hold_is_broken(text):
    with pytest.raises(ValueError, match="broken"):
        find_json(text)


@given(VALUES | VALUES.map(lambda message: {"choices": [{"message": message}]}))
def test_any_body_gives_a_real_reply_or_an_error(body):
    error_within(body)
    assert reason_in(body)
    with suppress(ModelError, ValueError):
        reply = Completion.read(body).reply()
        assert reply.text or reply.tool_calls


def test_the_liberties_of_compatible_servers_are_read():
    message = {
        "content": [{"type": "thinking"}, {"type": "text", "text": "Hello"}],
        "tool_calls": [{"function": {"name": "look", "arguments": {"at": 3}}}],
    }
    reply = Completion.read({"choices": [{"message": message}]}).reply()
    assert (reply.text, reply.tool_calls) == ("Hello", (("call_0", "look", '{"at": 3}', {}),))
