"""What an API serves: how it writes, how it compacts and how it ranks."""

from dataclasses import dataclass

from lab.engine.compacting import Planner
from lab.engine.write.policy import WritePolicy
from lab.ranking.search import Ranker

MEM0_MIN_SIMILARITY = 0.1
"""The cosine below which mem0 and TeleMem return no hit, unless it shares a keyword."""
EXTREMIS_MIN_SIMILARITY = 0.05
EXTREMIS_CHUNK_CHARS = 800


@dataclass(frozen=True)
class Serving:
    """A pipeline's steps, sorted by the time at which each runs in a store."""

    policy: WritePolicy
    planners: tuple[Planner, ...]
    """The compaction steps, in order."""
    ranker: Ranker
    """The question-rewriting and ranking steps."""
    derives_rules: bool = False
    """Whether a step makes procedural memories, which the pipeline then ranks like any other."""
    abstains: bool = False
    """Whether a search with no threshold of the caller's gives nothing if nothing is relevant."""
