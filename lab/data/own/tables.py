"""A dataset made of tables: `turns` or `videos` or both, and perhaps `questions`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from lab.data.own import questions as own_questions
from lab.data.own import turns as own_turns
from lab.data.own import videos as own_videos
from lab.data.own.cells import as_list
from lab.data.own.table_files import SUFFIXES, Layout, Table, read_table
from lab.data.reading import Reading
from lab.data.schema import Repair
from lab.errors import InputError

Source = pd.DataFrame | str | PathLike[str] | None


def read(
    path: Path, *, questions: Source = None, dayfirst: bool | None = None, timezone: str = "UTC"
) -> Reading:
    """A folder of tables, a table in such a folder, or a file of turns under any other name."""
    if path.is_file():
        if path.stem.lower() not in ("turns", "videos"):
            return read_frames(path, questions, None, dayfirst=dayfirst, timezone=timezone)
        path = path.parent
    turns, videos = find_table(path, "turns"), find_table(path, "videos")
    asked = questions_in(path, questions)
    return read_frames(turns, asked, videos, dayfirst=dayfirst, timezone=timezone)


def read_frames(
    turns: Source,
    questions: Source,
    videos: Source,
    *,
    dayfirst: bool | None = None,
    timezone: str = "UTC",
) -> Reading:
    if turns is None and videos is None:
        raise InputError("Give a dataset's name or path, or a table of turns or of videos.")
    calendar = own_turns.Calendar(dayfirst, timezone)
    return assemble(_table(turns, own_turns.LAYOUT), questions, calendar, videos)


def assemble(
    turns: Table, questions: Source, calendar: own_turns.Calendar, videos: Source = None
) -> Reading:
    """Checks turns from any source, and the questions and videos that go with them."""
    reading = Reading()
    asked, filmed = _table(questions, own_questions.LAYOUT), _table(videos, own_videos.LAYOUT)
    calendar = calendar.shown_by([*turns.rows, *asked.rows])
    own_turns.add_turns(reading, turns, calendar)
    folder = Path(videos).parent if isinstance(videos, str | PathLike) else Path.cwd()
    own_videos.add_videos(reading, filmed, folder)
    if reading.turns or reading.videos:
        _check_numbering(reading, turns, asked)
        own_questions.add_questions(reading, asked, calendar)
    for kind, table in (("turns", turns), ("questions", asked), ("videos", filmed)):
        reading.repairs += [Repair("", kind, "unused columns", name) for name in table.unused]
    return reading


def questions_in(path: Path, given: Source) -> Source:
    """The questions that were given, else those in the dataset's folder."""
    return find_table(path, "questions") if given is None and path.is_dir() else given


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


def _table(source: Source, layout: Layout) -> Table:
    if source is None:
        return Table(layout.name)
    if isinstance(source, str | PathLike):
        if not (path := Path(source).expanduser()).is_file():
            raise InputError(f"There is no file {path} to read {layout.name} from.")
        return read_table(path, layout)
    return read_table(source, layout)


def _check_numbering(reading: Reading, turns: Table, asked: Table) -> None:
    """Evidence that counts turns from 0 would silently point one turn too early."""
    has_ids = not turns.numbered and any("turn_id" in row for row in turns.rows)
    if has_ids or not turns.rows or "evidence" not in asked.columns:
        return
    rule = "the turns have no ids, so they are numbered from 1 in each conversation"
    for row in asked.rows:
        if "0" in own_questions.split_evidence(as_list(row.get("evidence"), row["where"]), {"0"}):
            raise InputError(f"{row['where']} cites turn 0, but {rule}. Add a turn_id column.")
    reading.repairs.append(Repair("", "turns", "turn ids assumed", rule))
