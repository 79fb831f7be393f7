"""Erases from a store through its own API, which knows the other files that hold the text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lab.cli.store.opening import APIS, ENGINE, StorePlace
from lab.engine.write.policy import WritePolicy
from lab.engine.write.writer import Writer
from lab.errors import InputError
from lab.records import Scope, Within


def check_erasable(place: StorePlace, within: Within) -> None:
    """Refuses an erasure that might leave the text in a file, or reach further than was asked."""
    if place.api is None:
        raise InputError(
            f"Nothing shows which API {place.file} belongs to, and each keeps text in other files "
            f"too. Give --api with one of {', '.join(APIS)}, or {ENGINE} for this file alone."
        )
    if place.api != "extremis":
        return
    if within.run is not None:
        raise InputError("Extremis has no runs. Leave --run out.")
    if not (log := Path(place.extremis_config().resolved_log_dir()).expanduser()).is_dir():
        raise InputError(
            f"Extremis's log holds the text too, and it is not in {log}. Name its folder in "
            f"EXTREMIS_LOG_DIR or in --config, or give --api {ENGINE} for this file alone."
        )


def erase(place: StorePlace, ids: Sequence[str], within: Within, pipeline: str | None) -> None:
    """Erases the memories with these ids, or else all that `within` selects in its namespace."""
    if place.api == "extremis":
        with place.open_api(pipeline, within.namespace) as memory:
            memory.forget(ids or None, user_id=within.user, agent_id=within.agent)
    elif place.api == ENGINE:
        with place.open_engine() as engine:
            writer = Writer(engine, WritePolicy())
            if ids:
                writer.erase(ids)
            else:
                writer.erase_scopes(within)
    else:
        # TeleMem erases what mem0 does, and also a user's shared events and the files of videos.
        namespace = None if within.namespace == Scope().namespace else within.namespace
        with replace(place, api="telemem").open_api(pipeline, namespace) as memory:
            for memory_id in ids:
                if memory.history(memory_id):  # It may have gone with an earlier one.
                    memory.erase(memory_id)
            if not ids:
                memory.delete_all(within.user, within.agent, within.run)
