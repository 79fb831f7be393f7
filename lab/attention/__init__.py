"""Rules, with no model, for what deserves attention: one message, or the entries of a log."""

from lab.attention.priority import CAPS, observe, priority
from lab.attention.score import Attention, Thresholds, score_attention

__all__ = ["CAPS", "Attention", "Thresholds", "observe", "priority", "score_attention"]
