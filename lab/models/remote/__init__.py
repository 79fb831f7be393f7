"""Talking to an OpenAI-compatible server: the connection, its refusals, and what they teach."""
