"""A dataset made of tables: `turns` or `videos` or both, and perhaps `questions`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from lab.data.builder import DatasetBuilder
from lab.data.own import questions as own_questions
from lab.data.own import turns as own_turns
from lab.data.own import videos as own_videos
from lab.data.own.cells import as_list
from lab.data.own.table_files import SUFFIXES, Layout, RawTable, read_table
from lab.data.schema import Repair
from lab.errors import InputError

Source = pd.DataFrame | RawTable | str | PathLike[str] | None
LAYOUTS = {
    layout.name: layout for layout in (own_turns.LAYOUT, own_questions.LAYOUT, own_videos.LAYOUT)
}


def read(path: Path, *, questions: Source = None) -> dict[str, Source]:
    """Reads a folder of tables, given it or its table of turns or videos, or any file of turns."""
    if path.is_file():
        if path.stem.lower() not in ("turns", "videos"):
            return {"turns": path, "questions": questions}
        path = path.parent
    return {
        "turns": find_table(path, "turns"),
        "videos": find_table(path, "videos"),
        "questions": find_table(path, "questions") if questions is None else questions,
    }


def holds_tables(path: Path) -> bool:
    return path.is_dir() and any(find_table(path, name) for name in ("turns", "videos"))


def assemble(
    turns: Source = None,
    videos: Source = None,
    *,
    questions: Source = None,
    dayfirst: bool | None = None,
    timezone: str = "UTC",
) -> DatasetBuilder:
    """Checks the tables, fills in missing ids, reads the times, and ties evidence to turns."""
    if turns is None and videos is None:
        raise InputError("Give a dataset's name or path, or a table of turns or of videos.")
    turns = _table(turns, own_turns.LAYOUT)
    builder = DatasetBuilder()
    asked, video_rows = _table(questions, own_questions.LAYOUT), _table(videos, own_videos.LAYOUT)
    time_format = own_turns.TimeFormat(dayfirst, timezone).inferred_from([*turns.rows, *asked.rows])
    own_turns.add_turns(builder, turns, time_format)
    folder = Path(videos).parent if isinstance(videos, str | PathLike) else Path.cwd()
    own_videos.add_videos(builder, video_rows, folder)
    if builder.turns or builder.videos:
        _check_numbering(builder, turns, asked)
        own_questions.add_questions(builder, asked, time_format)
    for kind, table in (("turns", turns), ("questions", asked), ("videos", video_rows)):
        builder.repairs += [Repair("", kind, "unused columns", name) for name in table.unused]
    if turns.unused and not turns.columns & {"speaker", "role"}:
        detail = f"no column is called speaker or role; not read: {', '.join(turns.unused[:12])}"
        builder.repairs.append(Repair("", "turns", own_turns.NO_SPEAKER, detail))
    builder.repairs += turns.repairs
    return builder


def find_table(folder: Path, name: str) -> Path | None:
    named = sorted(
        path for path in folder.iterdir() if path.stem.lower() == name and path.is_file()
    )
    readable = [path for path in named if path.suffix.lower() in SUFFIXES]
    if len(readable) > 1:
        raise InputError(
            f"{folder} holds both {readable[0].name} and {readable[1].name}. Keep one."
        )
    return next(iter(readable or named), None)


def _table(source: Source, layout: Layout) -> RawTable:
    if isinstance(source, RawTable):
        return source
    if source is None:
        return RawTable(layout.name)
    if isinstance(source, str | PathLike):
        if not (path := Path(source).expanduser()).is_file():
            raise InputError(f"There is no file {path} to read {layout.name} from.")
        return read_table(path, layout)
    return read_table(source, layout)


def _check_numbering(builder: DatasetBuilder, turns: RawTable, asked: RawTable) -> None:
    """Refuses evidence that counts turns from 0, which would silently point one turn too early."""
    has_ids = not turns.numbered and any("turn_id" in row for row in turns.rows)
    if has_ids or not turns.rows or "evidence" not in asked.columns:
        return
    rule = "the turns have no ids, so they are numbered from 1 in each conversation"
    for row in asked.rows:
        if "0" in own_questions.split_evidence(as_list(row.get("evidence"), row["where"]), {"0"}):
            raise InputError(f"{row['where']} cites turn 0, but {rule}. Add a turn_id column.")
    builder.repairs.append(Repair("", "turns", "turn ids assumed", rule))
