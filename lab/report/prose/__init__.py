"""Puts a run into words: its finding, its notes, what its terms mean, and its method."""
