"""`lab store`: list, search, show, restore, erase and export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lab.cli.store.options import Api, ConfigFile, EncoderName, Pipeline, StoreName
from lab.errors import InputError
from lab.records import Memory, Within

if TYPE_CHECKING:
    from lab.engine import Engine

commands = typer.Typer()
_store = typer.Typer(
    help="Look into a store of any API, and mend it.", no_args_is_help=True, rich_markup_mode=None
)
commands.add_typer(_store, name="store")

User = Annotated[str | None, typer.Option(help="Only what has this user_id.")]
Agent = Annotated[str | None, typer.Option(help="Only what has this agent_id.")]
Run = Annotated[str | None, typer.Option(help="Only what has this run_id.")]
Namespace = Annotated[str | None, typer.Option(help="Only this namespace of Extremis.")]
Limit = Annotated[int, typer.Option("--limit", "-k", min=1, help="How many to show.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, with whole texts and every id.")]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="An id from list or search.")]


@_store.command("list")
def list_(
    store: StoreName,
    user: User = None,
    agent: Agent = None,
    run: Run = None,
    namespace: Namespace = None,
    retired: Annotated[
        bool, typer.Option("--retired", help="Also list what no search finds any more.")
    ] = False,
    limit: Limit = 50,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip.")] = 0,
    csv: Csv = False,
    api: Api = None,
    config: ConfigFile = None,
) -> None:
    """List memories, the last written first."""
    from lab.cli.store.opening import locate
    from lab.cli.store.printing import fields, print_rows

    within = _within(namespace, user, agent, run)
    with locate(store, api, config, None).reading() as engine:
        found = engine.select(
            within,
            retired=retired,
            expired=retired,
            limit=limit + 1,
            offset=offset,
            newest_first=True,
        )
        print_rows([fields(memory, engine.clock()) for memory in found[:limit]], csv)
    if len(found) > limit:
        typer.echo(f"There are more. For the next page, give --offset {offset + limit}.", err=True)


@_store.command()
def search(
    store: StoreName,
    query: Annotated[str, typer.Argument(help="A question, or words to look for.")],
    user: User = None,
    agent: Agent = None,
    run: Run = None,
    namespace: Namespace = None,
    limit: Limit = 10,
    pipeline: Pipeline = None,
    csv: Csv = False,
    api: Api = None,
    config: ConfigFile = None,
    encoder: EncoderName = None,
) -> None:
    """Rank the live memories for a query."""
    from lab.cli.store.opening import locate, read_pipeline
    from lab.cli.store.printing import fields, print_rows
    from lab.engine.write.policy import WritePolicy
    from lab.steps.serve.opening import open_serving

    within, steps = _within(namespace, user, agent, run), read_pipeline(pipeline)
    with locate(store, api, config, encoder).reading() as engine:
        ranker = open_serving(steps, None, engine.encoder, WritePolicy()).ranker
        hits, now = engine.search(query, within, limit=limit, ranker=ranker), engine.clock()
    print_rows([{"score": round(hit.score, 3)} | fields(hit.memory, now) for hit in hits], csv)


@_store.command()
def show(store: StoreName, memory_id: MemoryId, api: Api = None, config: ConfigFile = None) -> None:
    """Show one memory in full, with its sources and its history."""
    from lab.cli.store.opening import locate
    from lab.cli.store.printing import describe

    with locate(store, api, config, None).reading() as engine:
        print(describe(engine, *_known(engine, [memory_id])))


@_store.command()
def restore(
    store: StoreName, memory_id: MemoryId, api: Api = None, config: ConfigFile = None
) -> None:
    """Bring back a retired memory. Compaction will not retire it again."""
    from lab.cli.store.opening import locate

    place = locate(store, api, config, None)
    with place.reading() as engine:
        (memory,) = _known(engine, [memory_id])
        if engine.get(memory.id) is None:
            raise InputError(f"The memory {memory_id!r} was deleted for good. Add its text again.")
    if not memory.valid_until:
        print("It is not retired, so nothing was changed.")
        return
    with place.open_engine() as engine:
        engine.restore(memory.id)
    print("Restored.")


@_store.command()
def erase(
    store: StoreName,
    memory_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Ids from list or search.")
    ] = None,
    user: User = None,
    agent: Agent = None,
    run: Run = None,
    namespace: Namespace = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    pipeline: Pipeline = None,
    api: Api = None,
    config: ConfigFile = None,
    encoder: EncoderName = None,
) -> None:
    """Erase memories, or a whole user, from every file. It cannot be undone."""
    from lab.cli.store import erasing
    from lab.cli.store.opening import locate

    ids, within = memory_ids or [], _within(namespace, user, agent, run)
    if bool(ids) == any(within[1:]):
        raise InputError("Say what to erase: either ids, or --user, --agent or --run.")
    place = locate(store, api, config, encoder)
    with place.reading() as engine:
        erasing.check_erasable(place, within)
        doomed = _known(engine, ids) or engine.store.select(within, retired=True, deleted=True)
        scopes = [memory.scope for memory in doomed] if ids else engine.scopes(within)
    namespaces = {scope.namespace for scope in scopes} | ({namespace} if namespace else set())
    if len(namespaces) > 1:
        raise InputError(
            f"That spans the namespaces {sorted(namespaces)}. Erase in one --namespace at a time."
        )
    count = f"{len(doomed):,} {'memory' if len(doomed) == 1 else 'memories'}"
    if not yes:
        typer.confirm(f"Erase {count}, and all that came of that, for good?", abort=True)
    erasing.erase(place, ids, within._replace(namespace=min(namespaces, default=None)), pipeline)
    print(f"Erased {count}, and all that came of that." if doomed else "No memory has those ids.")


@_store.command()
def export(
    store: StoreName,
    out: Annotated[Path, typer.Argument(help="A new folder, or a .jsonl or .csv file.")],
    user: User = None,
    agent: Agent = None,
    run: Run = None,
    namespace: Namespace = None,
    api: Api = None,
    config: ConfigFile = None,
) -> None:
    """Write what was said as a dataset. Each user becomes a conversation."""
    from lab.cli.store.opening import locate
    from lab.data import load
    from lab.data.own.tables import find_table
    from lab.files import replacing
    from lab.report.table.frame import Table

    out = out.expanduser()
    file = out if out.suffix.lower() in (".jsonl", ".csv") else out / "turns.jsonl"
    if taken := find_table(out, "turns") if out.is_dir() else out.exists() and out:
        raise InputError(f"{taken} exists already. Give another name, or remove that file.")
    _within(namespace, user, agent, run)
    ids = {"namespace": namespace, "user_id": user, "agent_id": agent, "run_id": run}
    options: dict[str, Any] = {"format": "store", **ids}
    data = load(locate(store, api, config, None).file, **options)
    with replacing(file) as draft:
        if file.suffix.lower() == ".csv":
            Table.of(data.turns).to_csv(draft, encoding="utf-8-sig")
        else:
            data.turns.to_json(
                draft,
                orient="records",
                lines=True,
                date_format="iso",
                date_unit="us",
                force_ascii=False,
            )
    print(
        f"Wrote {file}. Turns: {len(data.turns):,}. Conversations: {len(data.conversation_ids):,}."
    )


def _within(*ids: str | None) -> Within:
    """A blank id, as from a variable that is not set, must not select everyone or nobody."""
    for value in ids:
        if value is not None and (not value or value != value.strip()):
            raise InputError(f"The id {value!r} is blank, or has a space at one end. Correct it.")
    return Within(*ids)


def _known(engine: "Engine", ids: list[str]) -> list[Memory]:
    """Gives the memories with these ids, even if they are deleted."""
    found = {memory.id: memory for memory in engine.store.by_id(ids, deleted=True)}
    if missing := [key for key in ids if key not in found]:
        raise InputError(f"No memory has the id {missing[0]!r}. Take ids from `lab store list`.")
    return list(found.values())
