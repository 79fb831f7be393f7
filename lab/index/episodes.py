"""Chains memories to their neighbours, and cuts the chains into episodes.

A *thread* is the memories of one scope, session and layer, in the order of writing. A memory that
was rewritten from another stands right after that one, as it does in an experiment's table. An
*episode* is a run of a thread with no long pause. A deleted memory belongs to neither, as if it
had never been written.
"""

import numpy as np

from lab.index.columns import Columns, distinct

PAUSE_SECONDS = 2 * 3600
"""A longer silence starts a new episode, also within one session."""


def link(columns: Columns, threads: Columns, episodes: Columns, start: int) -> Columns:
    """Links the memories from position `start` on to those before them, and gives the episodes.

    It fills the columns `before`, `after`, `episode` and `place`, and each thread's `end`. With a
    `start` of 0, everything is linked anew.
    """
    if columns["in_place_of"][start:].any():
        start = 0
    new = start + columns["text_id"][start:].nonzero()[0]
    if not start:
        new = new[_origins(columns)[new].argsort(kind="stable")]
        threads["end"][:] = 0
        episodes = Columns({name: column[:0].copy() for name, column in episodes.views.items()})
    columns["before"][start:] = columns["after"][start:] = -1
    ends = threads["end"][distinct(columns["thread"][new])] - 1
    if len(new):
        _chain(columns, threads, episodes, np.concatenate([ends[ends >= 0], new]), start)
    np.add.at(episodes["size"], columns["episode"][new], 1)
    np.add.at(episodes["length"], columns["episode"][new], columns["length"][new])
    return episodes


def _chain(
    columns: Columns, threads: Columns, episodes: Columns, positions: np.ndarray, start: int
) -> None:
    """Links these positions in order. Those before `start` are linked already, and end a thread."""
    chain = positions[columns["thread"][positions].argsort(kind="stable")]
    thread, time, steps = columns["thread"][chain], columns["time"][chain], np.arange(len(chain))
    goes_on = thread[1:] == thread[:-1]
    follows = np.append(False, goes_on & ~(np.abs(time[1:] - time[:-1]) > PAUSE_SECONDS))
    later, earlier = chain[follows], chain[:-1][follows[1:]]
    columns["before"][later], columns["after"][earlier] = earlier, later
    is_last = np.append(~goes_on, True)
    threads["end"][thread[is_last]] = chain[is_last] + 1

    openers = np.sort(chain[~follows & (chain >= start)])
    columns["episode"][openers] = episodes.size + np.arange(len(openers))
    columns["place"][openers] = 0
    episodes.grow_to(episodes.size + len(openers))
    first = np.maximum.accumulate(np.where(follows, 0, steps))
    columns["episode"][chain] = columns["episode"][chain[first]]
    columns["place"][chain] = columns["place"][chain[first]] + steps - first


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
