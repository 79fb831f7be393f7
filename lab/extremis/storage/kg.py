"""The knowledge graph, in the types of the Extremis API."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab.clock import Clock, system_clock
from lab.engine.checks import checked_metadata, checked_text
from lab.errors import InputError
from lab.extremis.config import Config
from lab.extremis.types import Entity, EntityResult, EntityType, KGAttribute, Relationship, member
from lab.graph import Graph, Node
from lab.store.database import Database

NAME_CHARS = 1_000


class SQLiteKGStore:
    """The knowledge graph of `config.namespace` in the file `db_path`.

    `Extremis.get_kg()` gives one on the database that it has open already.
    """

    def __init__(
        self, db_path: str | Path | Database, config: Config, *, clock: Clock = system_clock
    ) -> None:
        self._opened: Database | None = None
        if not isinstance(db_path, Database):
            db_path = self._opened = Database(Path(db_path).expanduser().absolute())
        self._graph = Graph(db_path, config.namespace, clock)

    def close(self) -> None:
        """Closes the file, if this object opened it."""
        if self._opened:
            self._opened.close()

    def add_entity(
        self, name: str, type: EntityType | str, metadata: Mapping[str, Any] | None = None
    ) -> Entity:
        """Adds an entity, or replaces the type and metadata of the one with this name."""
        values = {"type": member(EntityType, type).value, "metadata": checked_metadata(metadata)}
        return Entity(**self._graph.put("entities", **_names(name=name), **values))

    def add_relationship(
        self,
        from_entity: str,
        to_entity: str,
        rel_type: str,
        weight: float = 1.0,
        metadata: Mapping[str, Any] | None = None,
    ) -> Relationship:
        """Links two entities by `rel_type`, or replaces that link's weight and metadata."""
        if not (isinstance(weight, int | float) and math.isfinite(weight)):
            raise InputError(f"weight={weight!r:.100} must be a finite number.")
        names = _names(from_entity=from_entity, to_entity=to_entity, rel_type=rel_type)
        values = {"weight": float(weight), "metadata": checked_metadata(metadata)}
        return Relationship(**self._graph.put("relationships", **names, **values))

    def add_attribute(self, entity: str, key: str, value: str) -> KGAttribute:
        """Sets the attribute `key` of an entity to `value`."""
        if value != "":
            checked_text(value, "The attribute's value")
        names = _names(entity=entity, key=key)
        return KGAttribute(**self._graph.put("attributes", **names, value=value))

    def query_entity(self, name: str) -> EntityResult | None:
        """Gives the entity of this name with its relationships and attributes, or None."""
        return next(iter(self.traverse(name, depth=0)), None)

    def traverse(self, entity_name: str, depth: int = 2) -> list[EntityResult]:
        """Gives the entities within `depth` relationships of the one named, nearest first."""
        return [_result(node) for node in self._graph.traverse(entity_name, depth)]

    def list_entities(self, type: EntityType | str | None = None) -> list[Entity]:
        """Lists the entities by name, or only those of one `type`."""
        kind = None if type is None else member(EntityType, type).value
        return [Entity(**row) for row in self._graph.find("entities", type=kind)]

    def query_by_attribute(self, key: str, value: str | None = None) -> list[Entity]:
        """Lists the entities that have the attribute `key`, with this `value` if one is given."""
        names = [row["entity"] for row in self._graph.find("attributes", key=key, value=value)]
        return [Entity(**node.entity) for node in self._graph.nodes(names)]

    def forget(self, name: str | None) -> None:
        """Erases an entity with its relationships and attributes, or for None the whole graph."""
        self._graph.erase(name)

    def export_markdown(self) -> str:
        """Writes the graph as Markdown, with a section for each entity."""
        lines = [f"# Knowledge graph of {self._graph.namespace}"]
        for node in self._graph.nodes([entity.name for entity in self.list_entities()]):
            found = _result(node)
            lines += ["", f"## {found.entity.name} ({found.entity.type})", ""]
            if found.entity.metadata:
                lines.append(f"- metadata: {json.dumps(found.entity.metadata, ensure_ascii=False)}")
            lines += [f"- {item.key}: {item.value}" for item in found.attributes]
            lines += [
                f"- {e.from_entity} → {e.rel_type} → {e.to_entity} (weight {e.weight:g})"
                for e in found.relationships
            ]
        return "".join(" ".join(line.splitlines()) + "\n" for line in lines)


def _names(**names: str) -> dict[str, str]:
    return {what: checked_text(name, what, NAME_CHARS) for what, name in names.items()}


def _result(node: Node) -> EntityResult:
    return EntityResult.model_validate(node._asdict())
