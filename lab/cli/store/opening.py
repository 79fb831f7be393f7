"""Finds the store that a command line names, and opens it to read or through its own API."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import extremis, mem0, telemem
from lab.engine import Engine
from lab.errors import InputError, unknown
from lab.extremis.embedder import to_encoder
from lab.mem0 import backends
from lab.mem0.configs.base import Section
from lab.models.encoder import BUILT_IN, DEFAULT_ENCODER, Encoder, FunctionEncoder, load_encoder
from lab.steps.serve.opening import encoder_named_by
from lab.store import reading

APIS = ("mem0", "telemem", "extremis")
ENGINE = "engine"
"""Stands for a store that has no API's files beside it, such as a backup."""
_EXTREMIS_FILE, _MEM0_FILE = "local.db", "mem0.sqlite"


@dataclass(frozen=True)
class StorePlace:
    """A store's file, and what is known about how to open it."""

    file: Path
    api: str | None
    config_file: Path | None
    encoder_name: str | None

    @contextmanager
    def reading(self) -> Iterator[Engine]:
        """Opens a store that exists, and leaves its content and its format as they are."""
        is_ready = reading.is_ready(self.file)
        with Engine(self.file if is_ready else None, encoder=self._encoder()) as engine:
            if not is_ready:
                reading.copy_into(self.file, engine.store.database)
            yield engine

    def open_engine(self) -> Engine:
        """Opens the store's own file for writing, without the files of any API."""
        return Engine(self.file, encoder=self._encoder())

    def open_api(self, pipeline: str | None = None, namespace: str | None = None) -> Any:
        """Opens the store as a program would, which creates it if it is new."""
        if self.api not in APIS:
            raise InputError(
                f"Nothing shows which API {self.file} belongs to. Give --api with one of "
                f"{', '.join(APIS)}."
            )
        steps = read_pipeline(pipeline)
        if self.api == "extremis":
            config = self.extremis_config(namespace)
            return extremis.Extremis(config, embedder=self._encoder(steps), pipeline=steps)  # type: ignore[arg-type]
        if namespace:
            raise InputError(f"--namespace is Extremis's, and {self.file} is {self.api}'s.")
        if self.file.suffix != ".sqlite":
            raise InputError(f"{self.file} is no store of {self.api}, whose names end in .sqlite.")
        settings = _mem0_config(self.config_file)
        section = (settings.vector_store and settings.vector_store.config) or {}
        where = {"path": self.file.parent, "collection_name": self.file.stem}
        settings.vector_store = Section(provider="faiss", config=section | where)
        kind = mem0.Memory if self.api == "mem0" else telemem.Memory
        return kind(settings, pipeline=steps, encoder=self._encoder(steps))

    def extremis_config(self, namespace: str | None = None) -> extremis.Config:
        """Gives Extremis's settings for this file. Its log is beside it, unless they say where."""
        values = _extremis_settings(self.config_file)
        if self.file != _own_file("extremis", self.config_file):
            values |= {"extremis_home": self.file.parent, "local_db_path": self.file}
        return extremis.Config(**values | ({"namespace": namespace} if namespace else {}))

    def _encoder(self, pipeline: Any = None) -> Encoder:
        if self.encoder_name:
            return load_encoder(self.encoder_name)
        if self.api == "extremis":
            if "embedder" in (config := self.extremis_config()).model_fields_set:
                return to_encoder(None, config)
        elif section := _mem0_config(self.config_file).embedder:
            return backends.open_encoder(section)
        if not reading.is_store(self.file):
            return load_encoder(encoder_named_by(pipeline) or DEFAULT_ENCODER)
        with reading.reading(self.file) as database:
            return _recorded_encoder(database.get("encoder") or DEFAULT_ENCODER)


def locate(
    store: str, api: str | None, config_file: Path | None, encoder_name: str | None
) -> StorePlace:
    """Reads the STORE argument: an API's name, or a store's file or folder. It creates nothing."""
    if api not in (None, *APIS, ENGINE):
        raise unknown("API", api, (*APIS, ENGINE))
    if store in APIS:
        if api not in (None, store):
            raise InputError(f"{store} names an API, and --api another. For a folder: ./{store}")
        return StorePlace(_own_file(store, config_file), store, config_file, encoder_name)
    path = Path(store).expanduser().resolve()
    if not (api or path.exists()):
        raise InputError(
            f"There is no file or folder {path}. Check the path. To have `lab mcp` make a new "
            "store there, give --api."
        )
    file = _file_in(path, api) if path.is_dir() or not (path.exists() or path.suffix) else path
    shown = _api_of(file)
    if shown and api in APIS and (shown == "extremis") != (api == "extremis"):
        raise InputError(f"{file} is a store of {shown}, not of {api}. Leave --api out.")
    return StorePlace(file, api or shown, config_file, encoder_name)


def read_pipeline(text: str | None) -> Any:
    """Builds steps from their names, or from `file.py:name`, wherever that file is."""
    if text is None:
        return None
    from lab.steps.core.spec import from_spec

    path, _, name = text.rpartition(":")
    if path.endswith(".py") and (file := Path(path).expanduser().resolve()).is_file():
        return from_spec(f"{file.stem}:{name}", file.parent)
    return from_spec(text, Path.cwd())


def _mem0_config(config_file: Path | None) -> telemem.TeleMemoryConfig:
    """TeleMem's settings include all of mem0's."""
    return telemem.load_config(config_file) if config_file else telemem.TeleMemoryConfig()


def _extremis_settings(config_file: Path | None) -> dict[str, Any]:
    if config_file is None:
        return {}
    from lab.data.config_file import read_config  # It loads pandas, which a server can do without.

    return read_config(config_file)


def _own_file(api: str, config_file: Path | None) -> Path:
    if api != "extremis":
        return backends.locate(_mem0_config(config_file), api).file("sqlite")
    config = extremis.Config(**_extremis_settings(config_file))
    return Path(config.resolved_local_db_path()).expanduser().resolve()


def _file_in(folder: Path, api: str | None) -> Path:
    found = [*sorted(folder.glob("*.sqlite")), *folder.glob(_EXTREMIS_FILE)]
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise InputError(f"{folder} holds several stores: {names}. Give the path of one.")
    if not (found or api):
        raise InputError(
            f"{folder} holds no store. Give a store's file. To have `lab mcp` make a new one "
            "there, give --api."
        )
    return found[0] if found else folder / (_EXTREMIS_FILE if api == "extremis" else _MEM0_FILE)


def _api_of(file: Path) -> str | None:
    """TeleMem's files are like mem0's. They count as mem0's, under which no user sees more."""
    if file.name == _EXTREMIS_FILE:
        return "extremis"
    is_mirrored = file.suffix == ".sqlite" and file.with_suffix(".faiss").exists()
    return "mem0" if is_mirrored or file.name == _MEM0_FILE else None


def _recorded_encoder(name: str) -> Encoder:
    """Gives the local encoder that a store names, or else a stand-in that refuses to embed.

    A store does not record an endpoint's address, and no text may go to one that is guessed.
    """

    def refuse(_: list[str]) -> None:
        raise InputError(
            f"This store was embedded with {name!r}, which lab cannot set up from that name. "
            "Give the store's --config, or --encoder."
        )

    is_local = name in BUILT_IN or name.startswith("st:")
    return load_encoder(name) if is_local else FunctionEncoder(name, refuse)
