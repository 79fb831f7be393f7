from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.text.dates import find_dates

WEDNESDAY = date(2021, 3, 10)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("on 8 May, 2023", "2023-05-08 2023-05-08"),
        ("by May 8th 2023", "2023-05-08 2023-05-08"),
        ("2023/5/8", "2023-05-08 2023-05-08"),
        ("2023年5月8日", "2023-05-08 2023-05-08"),
        ("Feb 2020", "2020-02-01 2020-02-29"),
        ("in June", "2020-06-01 2020-06-30"),
        ("in 2019", "2019-01-01 2019-12-31"),
        ("summer 2020", "2020-06-01 2020-08-31"),
        ("last Friday", "2021-03-05 2021-03-05"),
        ("next Wednesday", "2021-03-17 2021-03-17"),
        ("last weekend", "2021-03-06 2021-03-07"),
        ("last winter", "2020-12-01 2021-02-28"),
        ("three months ago", "2020-12-01 2020-12-31"),
        ("the day before yesterday", "2021-03-08 2021-03-08"),
        ("我下周去", "2021-03-15 2021-03-21"),
        ("on May twenty-first", "2020-05-21 2020-05-21"),
        ("the third of June 2019", "2019-06-03 2019-06-03"),
        ("16.01.2024", "2024-01-16 2024-01-16"),
        ("01/16/2024", "2024-01-16 2024-01-16"),
        ("twenty-one days ago", "2021-02-17 2021-02-17"),
        ("over the last 3 days", "2021-03-07 2021-03-10"),
        ("in the past week", "2021-03-03 2021-03-10"),
        ("十一月二十三日", "2020-11-23 2020-11-23"),
        ("三天前", "2021-03-07 2021-03-07"),
        ("两个月前", "2021-01-01 2021-01-31"),
        ("03/04/2024", ""),
        ("I may first ask", ""),
        ("the last two days of the trip", ""),
        ("I may go", ""),
        ("31 February 1850", ""),
        ("the last week of term", ""),
        ("1.5 years ago", ""),
    ],
)
def test_spans(text, span):
    assert " ".join(f"{d.first} {d.last}" for d in find_dates(text, WEDNESDAY)) == span


PIECES = ["last ", "next ", "in ", "may ", "İ", "ſ", "31 ", "0", "2024", "-", "月", "years ago "]
PIECES += ["winter ", "week ", "fri ", "999 ", "today ", "sept "]
PIECES += ["十", "两", "天前", "the past ", "twenty", " first", "1.", "过去"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), st.none() | st.dates())
def test_any_text_gives_ordered_mentions(text, said_at):
    end = 0
    for mention in find_dates(text, said_at):
        assert end <= mention.start < mention.end
        assert mention.first <= mention.last
        end = mention.end
