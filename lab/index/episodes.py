"""Chains memories to their neighbours, and cuts the chains into episodes.

A *thread* is the memories of one scope, session and layer. An *episode* is a run of them with no
long pause. A deleted memory belongs to neither, just as if it had never been written.
"""

import numpy as np

from lab.index.columns import Columns

PAUSE_SECONDS = 2 * 3600
"""A longer silence starts a new episode, also within one session."""


def link(columns: Columns, threads: Columns, episodes: Columns, start: int) -> Columns:
    """Links the memories from position `start` on to those before them, and gives the episodes.

    It fills the columns `before`, `after`, `episode` and `place`, and each thread's `end`. With a
    `start` of 0, everything is linked anew.
    """
    new = start + columns["text_id"][start:].nonzero()[0]
    ends = threads["end"][np.unique(columns["thread"][new])] - 1
    ends = ends[ends >= 0]
    if start and columns["in_place_of"][np.concatenate([ends, new])].any():
        return link(columns, threads, episodes, 0)
    columns["before"][start:] = columns["after"][start:] = -1
    if start:
        _chain(columns, threads, episodes, np.concatenate([ends, new]), start)
    else:
        threads["end"][:] = 0
        episodes = Columns({name: column[:0].copy() for name, column in episodes.views.items()})
        origin = _origins(columns)
        _chain(columns, threads, episodes, new[origin[new] == new], 0)
        _take_places(columns, threads, new, origin)
    np.add.at(episodes["size"], columns["episode"][new], 1)
    np.add.at(episodes["length"], columns["episode"][new], columns["length"][new])
    return episodes


def _chain(
    columns: Columns, threads: Columns, episodes: Columns, positions: np.ndarray, start: int
) -> None:
    """Links these positions in order. Those before `start` are linked already, and end a thread."""
    chain = positions[columns["thread"][positions].argsort(kind="stable")]
    thread, time, steps = columns["thread"][chain], columns["time"][chain], np.arange(len(chain))
    follows = np.zeros(len(chain), bool)
    follows[1:] = (thread[1:] == thread[:-1]) & ~(np.abs(time[1:] - time[:-1]) > PAUSE_SECONDS)
    later, earlier = chain[follows], chain[:-1][follows[1:]]
    columns["before"][later], columns["after"][earlier] = earlier, later

    openers = np.sort(chain[~follows & (chain >= start)])
    columns["episode"][openers] = episodes.size + np.arange(len(openers))
    columns["place"][openers] = 0
    episodes.grow_to(episodes.size + len(openers))
    first = np.maximum.accumulate(np.where(follows, 0, steps))
    columns["episode"][chain] = columns["episode"][chain[first]]
    columns["place"][chain] = columns["place"][chain[first]] + steps - first
    np.maximum.at(threads["end"], thread, chain + 1)


def _origins(columns: Columns) -> np.ndarray:
    """Gives, for each position, that of the first wording from which it was rewritten."""
    origin = np.arange(columns.size)
    rewritten = columns["in_place_of"].nonzero()[0]
    rows = columns["in_place_of"][rewritten]
    found = columns["row"].searchsorted(rows)
    is_there = (columns["row"][found] == rows) & (columns["text_id"][found] != 0)
    origin[rewritten[is_there]] = found[is_there]
    while (origin[origin] != origin).any():
        origin = origin[origin]
    return origin


def _take_places(columns: Columns, threads: Columns, live: np.ndarray, origin: np.ndarray) -> None:
    """Puts the last wording of each memory in the place of its first."""
    holder = np.append(np.arange(columns.size), -1)
    np.maximum.at(holder, origin[live], live)
    for name in ("before", "after"):
        columns[name][live] = holder[columns[name][origin[live]]]
    for name in ("episode", "place"):
        columns[name][live] = columns[name][origin[live]]
    threads["end"][:] = holder[threads["end"] - 1] + 1
