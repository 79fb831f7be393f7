"""The one engine under experiments and the APIs."""

from lab.engine.engine import Engine
from lab.engine.rankers import resolve_ranker
from lab.engine.reembedding import reembed
from lab.store.backup import backup, restore_backup

__all__ = ["Engine", "backup", "reembed", "resolve_ranker", "restore_backup"]
