"""An index that has followed any history must equal one that is built from the end of it."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.index.collection import Collection
from lab.index.episodes import PAUSE_SECONDS
from lab.records import Entry

WORDS = ["red", "cat", "dog", "blue"]
ROW = st.integers(1, 12)
CONTENT = st.tuples(
    st.none() | st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join),
    st.sampled_from(["", "Ann Lee", "Ann Roy"]),
    st.sampled_from(["monday", "tuesday"]),
    st.none() | st.integers(0, 4).map(lambda n: n * 0.7 * PAUSE_SECONDS),
)
IN_PLACE_OF = {5: 2, 7: 5, 8: 2, 11: 10}


def entry(row, text_id, text, speaker, session, time):
    vector = None if text is None else np.array([text_id, 1], "<f4").tobytes()
    said = (text, vector, "episodic", speaker, "", session, time)
    return Entry(row, 1, text_id, *said, None, None, 0.0, in_place_of=IN_PLACE_OF.get(row))


def described(collection):
    """Gives all that a ranker can read, by row and by name, and without the empty positions."""
    live, rows = collection["text_id"].nonzero()[0], np.append(collection["row"], -1)
    names, found = collection.speaker_names, collection.keywords.find(WORDS)
    codes = ("layer", "thread", "speaker", "author", "before", "after")
    return {
        **{
            n: str(collection[n][live].tolist()) for n in collection.columns.views if n not in codes
        },
        **{n: rows[collection[n][live]].tolist() for n in ("before", "after")},
        **{n: [names[code] for code in collection[n][live]] for n in ("speaker", "author")},
        "names": {word: [names[c] for c in of] for word, of in collection.name_words.items()},
        "episodes": {name: column.tolist() for name, column in collection.episodes.views.items()},
        "postings": sorted(zip(found.terms, rows[found.positions], found.counts, strict=True)),
        "vectors": (collection.vectors.get(live).tolist(), collection.vectors.total.tolist()),
        "totals": (collection.texts, collection.total_length, collection.latest),
    }


@settings(max_examples=100)
@given(st.lists(st.dictionaries(ROW, CONTENT, min_size=1, max_size=5), max_size=8))
def test_any_history_gives_the_index_of_its_end(history):
    followed, final = Collection(2), {}
    for number, writes in enumerate(history):
        entries = [entry(row, 100 * number + row, *writes[row]) for row in sorted(writes)]
        followed = followed.copy() if number % 3 == 2 else followed
        followed.put(entries)
        final |= {each.row: each for each in entries}
    rebuilt, appended = Collection(2), Collection(2)
    if live := [final[row] for row in sorted(final) if final[row].text]:
        rebuilt.put(live)
    for each in live:
        appended.put([each])
    assert described(followed) == described(rebuilt) == described(appended)


def test_neighbours_close_up_over_a_deleted_memory_and_part_at_a_pause():
    collection = Collection(2)
    times = {1: 0, 2: 10, 3: 20, 4: 3 * PAUSE_SECONDS}
    collection.put([entry(row, row, "cat", "", "", time) for row, time in times.items()])
    collection.put([entry(2, 2, None, "", "", 10)])
    found = described(collection)
    assert (found["after"], found["place"]) == ([3, -1, -1], "[0, 1, 0]")
    assert found["episodes"]["size"] == [2, 1]
