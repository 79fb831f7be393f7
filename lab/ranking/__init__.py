"""Ranking: candidates, then signals for those candidates, then a score."""
