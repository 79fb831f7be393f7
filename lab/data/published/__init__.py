"""Readers for public benchmarks, each in the format that its authors publish."""
