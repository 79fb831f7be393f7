from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lab.index import keywords
from lab.index.keywords import KeywordIndex

TEXT = st.lists(st.sampled_from("abcd"), max_size=6)


@given(st.lists(st.tuples(st.integers(0, 8), TEXT), max_size=30))
def test_postings_follow_any_run_of_rewrites(monkeypatch, writes):
    monkeypatch.setattr(keywords, "_SMALL", 0)
    index, plain = KeywordIndex(), {}
    for position, text in writes:
        index.remove(np.array([position]))
        index.add(np.array([position]), [text])
        plain[position] = text
    expected = Counter((term, position) for position, text in plain.items() for term in text)
    found = zip(*(column.tolist() for column in index.find(list("abcdz"))), strict=True)
    assert {("abcd"[term], position): count for term, position, count in found} == expected
    with_pair = [position for position, text in sorted(plain.items()) if "ab" in "".join(text)]
    assert sorted(index.find_pairs(["a", "b"]).positions) == with_pair
