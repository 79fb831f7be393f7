"""Readers for the exports of chat apps and assistants, one module for each."""
