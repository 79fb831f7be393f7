"""Turns the sound of a video or audio file into timed sentences."""
