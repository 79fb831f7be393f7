"""Decides which messages of a dialogue are to be stored, and in which form."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from lab.engine.engine import Engine
from lab.engine.write.policy import Dialogue
from lab.index.episodes import PAUSE_SECONDS
from lab.records import Memory, Scope
from lab.writing.notes import annotated
from lab.writing.replay import digest_of, given_before


class Entries(NamedTuple):
    """A dialogue's messages for one scope, each with its id."""

    scope: Scope
    new: list[Memory]
    known_ids: list[str]
    """The ids of the stored messages that the dialogue passed again."""
    all_ids: list[str]
    """The ids of both kinds, in the dialogue's order."""


def entries_for(engine: Engine, dialogue: Dialogue, layer: str, infer: bool) -> list[Entries]:
    """Gives the entries of each of the dialogue's profiles, and then those of its own scope.

    With `infer`, a message that was given before is left out, and a new one gets its notes.
    A profile's copy of a message is derived from the shared one, and that from its speaker's own.
    So erasing a participant erases their words, and all unnamed ones, from the other profiles.
    """
    now = dialogue.time or engine.clock()
    shared = [replace(m, digest=digest_of(m), layer=layer) for m in dialogue.messages]
    scopes = [*dialogue.profiles, shared[0].scope]
    may_repeat = infer and not dialogue.logged
    known = {
        scope: _known(engine, scope, shared, dialogue.time, now) if may_repeat else {}
        for scope in scopes
    }
    ids = {
        scope: [known[scope].get(n) or m.id or engine.new_id() for n, m in enumerate(shared)]
        for scope in scopes
    }
    profile_of = {profile.user.casefold(): profile for profile in dialogue.profiles}

    def entry(scope: Scope, place: int) -> Memory:
        message = shared[place]
        own = profile_of.get(message.speaker.casefold())
        origin = own if scope == message.scope else None if scope == own else message.scope
        stored = replace(
            message,
            id=ids[scope][place],
            scope=scope,
            time=message.time or now,
            created_at=message.created_at or message.time or dialogue.time,
            parents=(ids[origin][place],) if origin else message.parents,
        )
        return annotated(stored) if infer else stored

    return [
        Entries(
            scope,
            [entry(scope, place) for place in range(len(shared)) if place not in known[scope]],
            list(known[scope].values()),
            ids[scope],
        )
        for scope in scopes
    ]


def _known(
    engine: Engine, scope: Scope, messages: Sequence[Memory], time: datetime | None, now: datetime
) -> dict[int, str]:
    """Gives the ids of the messages that the scope was given before, by their places.

    If nothing in the dialogue is new, its last exchange may have been said again. It then counts
    as new, unless it repeats the earlier call in its time, metadata and expiry too.
    """
    earlier = engine.store.written(scope, [message.digest or 0 for message in messages])
    last = engine.store.last_written(scope, messages[0].layer) if earlier else None
    known = given_before(messages, earlier, last) if last else {}
    if last and len(known) == len(messages):
        asked = [place for place, m in enumerate(messages) if m.role in ("user", "")]
        exchange = asked[-1] if asked else len(messages) - 1
        latest = [written for written in earlier if written.digest == messages[-1].digest][-1]
        if messages[-1].time or exchange:
            same_occasion = True
        elif time:
            same_occasion = latest.time == time
        else:
            pause = (now - (latest.time or now)).total_seconds()
            same_occasion = latest == last and abs(pause) < PAUSE_SECONDS
        if not messages[-1].time:
            known[len(messages) - 1] = latest
        stored = engine.get(known[len(messages) - 1].id)
        if not (same_occasion and stored and _same_details(stored, messages[-1])):
            known = {place: known[place] for place in range(exchange)}
    return {place: written.id for place, written in known.items()}


def _same_details(stored: Memory, repeat: Memory) -> bool:
    return (
        stored.valid_until is None
        and (stored.text, stored.expires_at) == (repeat.text, repeat.expires_at)
        and repeat.metadata.items() <= stored.metadata.items()
        and set(repeat.sources) <= set(stored.sources)
    )
