import shutil
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data import load
from lab.data.chats.whatsapp_times import read_times
from lab.errors import InputError

ANDROID = """\
25/03/2024, 09:29 - Messages and calls are end-to-end encrypted. Tap to learn more.
25/03/2024, 09:29 - Ann created group "Trip: Porto"
25/03/2024, 09:30 - Ann: Plan: two days

26/03/2024 10:00 - the dentist
25/03/2024, 09:31 - +44 7700 900123: <Media omitted>
25/03/2024, 09:31 - Bo: This message was deleted
01/04/2024, 21:05 - Bo: See you <This message was edited>
"""
IPHONE = """\
[25/03/2024, 09:29:00] Trip: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
[25/03/2024, 09:29:00] Ann: \u200eAnn created this group
[25/03/2024, 09:30:00] Ann: Plan: two days

26/03/2024 10:00 - the dentist
\u200e[25/03/2024, 09:31:00] \u202a+44 7700 900123\u202c: \u200e<Media omitted>
[25/03/2024, 09:31:00] Bo: \u200eThis message was deleted.
[01/04/2024, 21:05:00] Bo: See you \u200e<This message was edited>
""".replace("\n", "\r\n")


@pytest.mark.parametrize("form", ["text", "folder", "zip"])
@pytest.mark.parametrize("chat", [ANDROID, IPHONE, "\ufeff" + ANDROID], ids=["a", "i", "bom"])
def test_both_phones_in_each_form(write, tmp_path, chat, form):
    path = write("Trip/_chat.txt", chat)
    write("Trip/notes.txt", "An attachment, and no chat.")
    if form == "zip":
        path = shutil.make_archive(tmp_path / "Trip", "zip", path.parent)
    data = load(path.parent if form == "folder" else path, timezone="Europe/Lisbon")
    assert data.turns[["session_id", "speaker", "role", "text"]].values.tolist() == [
        ["Trip", "Ann", "", "Plan: two days\n\n26/03/2024 10:00 - the dentist"],
        ["Trip", "+44 7700 900123", "", "<Media omitted>"],
        ["Trip", "Bo", "", "See you"],
    ]
    assert str(data.turns["time"][2]) == "2024-04-01 20:05:00+00:00"
    assert data.repairs[["kind", "detail"]].values.tolist() == [["service messages", "3 left out"]]


@pytest.mark.parametrize(
    "stamp",
    [
        "3/25/24, 9:05\u202fPM",
        "25.03.24, 21:05",
        "25.03.24, 9:05 abends",
        "25-03-2024 21:05",
        "25/3/2024, 9:05 p.\xa0m.",
        "25/03/2024 9:05 da noite",
        "25/03/24 21.05",
        "25.3.2024 klo 21.05",
        "25.03.24 г., 21:05 ч.",
        "2024-03-25, 9:05 p.m.",
        "2024-03-25 21 h 05",
        "2024. 03. 25. 21:05",
        "2024/3/25 晚上9:05",
        "2024年3月25日 下午9:05",
        "2024. 3. 25. 오후 9:05",
        "2024년 3월 25일 오후 9:05",
        "21:05, 25/03/2024",
        "25/3/67 21:05",
        "٢٥\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م",
        "۱۴۰۳/۱/۶، ۲۱:۰۵",
    ],
)
@pytest.mark.parametrize(
    "layout", ["{} - Ann: Hi - there", "[{}] Ann: Hi - there", "[{}]\xa0Ann:\xa0Hi - there"]
)
def test_each_locales_time(write, layout, stamp):
    turn = load(write("chat.txt", layout.format(stamp))).turns.iloc[0]
    assert (turn.speaker, turn.text) == ("Ann", "Hi - there")
    assert str(turn.time) == "2024-03-25 21:05:00+00:00"


def test_noon_and_midnight():
    stamps = list(enumerate(f"3/25/24, {clock}" for clock in ("12:05 AM", "12:05 PM", "1:05 AM")))
    assert [time.hour for time in read_times(stamps, "chat", None)] == [0, 12, 1]


def test_a_short_year_in_front_shows_in_the_sequence():
    stamps = list(enumerate(["24/03/25 10:00", "24/04/10 10:00"]))
    assert read_times(stamps, "chat", None)[1] == datetime(2024, 4, 10, 10)


def test_an_unclear_order_is_refused_until_it_is_given(write):
    path = write("chat.txt", "03/04/24, 09:30 - Ann: Hi\n")
    with pytest.raises(InputError, match=r"line 1: '03/04/24' may be .* option dayfirst"):
        load(path)
    assert [load(path, dayfirst=first).turns["time"][0].month for first in (True, False)] == [4, 3]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("31/02/2024, 09:30 - Bo: Hi", "line 2: '31/02/2024' is no date"),
        ("25/03/2024, 09:75 - Bo: Hi", "line 2: '09:75' is no time"),
        ("25/03/2024, 9:30 xy - Bo: Hi", "line 2: .* half of the day 'xy'"),
    ],
)
def test_a_time_that_cannot_be_read_is_named(write, line, error):
    with pytest.raises(InputError, match=error):
        load(write("chat.txt", f"25/03/2024, 09:30 - Ann: Hi\n{line}"))


@given(
    st.lists(st.dates(date(2010, 1, 1), date(2035, 1, 1)), min_size=1, max_size=6).map(sorted),
    st.sampled_from(["%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%Y-%m-%d"]),
)
def test_dates_are_read_rightly_or_refused(days, form):
    stamps = [(1, f"{day:{form}}, 10:00") for day in days]
    try:
        assert [time.date() for time in read_times(stamps, "chat", None)] == days
    except InputError:
        assert all(day.day <= 12 for day in days)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("text", ["Note: hi", "Hi - there"])
def test_a_table_that_begins_with_its_times_stays_a_table(write, separator, text):
    table = f"time,speaker,text\n2024-03-25 09:30,Ann,{text}\n".replace(",", separator)
    assert load(write("log.txt", table)).turns["text"].tolist() == [text]
