from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError
from lab.filters import parse_filter
from lab.records import Memory, Scope

ROWS = [
    Memory("a", metadata={"n": 0, "tag": "Food", "on": "2024-01-05T00:00:00+00:00"}),
    Memory("b", metadata={"n": 1, "tag": ["Food", "tea"]}, scope=Scope(run="r")),
    Memory("c", metadata={"n": 2}, created_at=datetime(2024, 3, 1, tzinfo=UTC)),
    Memory("d", metadata={"n": "many"}),
]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"n": 0}, "a"),
        ({"n": [0, 2]}, "ac"),
        ({"n": {"gte": 1, "lt": 2}}, "b"),
        ({"n": {"ne": 0}}, "bcd"),
        ({"n": {"nin": [0, 1]}}, "cd"),
        ({"tag": "*"}, "ab"),
        ({"tag": {"contains": "tea"}}, "b"),
        ({"tag": {"icontains": "FOOD"}}, "ab"),
        ({"run_id": "r"}, "b"),
        ({"created_at": {"gt": "2024-02-01"}}, "c"),
        ({"on": {"lte": datetime(2024, 1, 5)}}, "a"),
        ({"OR": [{"n": 0}, {"n": 1}], "NOT": [{"run_id": "r"}, {"n": 9}]}, "a"),
        ({"AND": []}, "abcd"),
    ],
)
def test_operators(spec, expected):
    assert "".join(row.text for row in ROWS if parse_filter(spec).matches(row)) == expected


def wrapped(depth, width):
    spec = {"n": 1}
    for _ in range(depth):
        spec = {"OR": [spec] * width}
    return spec


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"n": {"gtee": 1}}, "'gtee'. Did you mean 'gte'"),
        ({"OR": []}, "non-empty list"),
        ({"n": {"in": 1}}, "takes a list"),
        ("n > 1", "is a dict"),
        (wrapped(5000, 1), "nesting"),
        (wrapped(30, 2), "number of filter conditions"),
    ],
    ids=range(6),
)
def test_a_bad_filter_is_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        parse_filter(spec)


KEYS = st.sampled_from(["AND", "OR", "NOT", "n", "tag", "created_at", "gt", "in", "icontains"])
LEAVES = st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.dates()


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_filter_is_refused_or_is_the_opposite_of_its_negation(spec):
    with suppress(InputError):
        plain, negated = parse_filter({"AND": [spec]}), parse_filter({"NOT": [spec]})
        assert all(plain.matches(row) != negated.matches(row) for row in ROWS)
