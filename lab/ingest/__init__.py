"""From turns to memories: chunks, windows and extraction."""
