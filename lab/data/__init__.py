"""Conversations, videos and the questions about them, as pandas tables."""

from lab.data.cards import Card, datasets
from lab.data.dataset import Conversation, Dataset
from lab.data.loading import load

__all__ = ["Card", "Conversation", "Dataset", "datasets", "load"]
