"""Planners that keep memory current and small. Each takes memories and gives a list of changes.

A plan is its own dry run: nothing happens until `Engine.apply` carries it out, atomically.
"""
