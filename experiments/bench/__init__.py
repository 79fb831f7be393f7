"""Benchmarks. Each module here with a `run(quick) -> DataFrame` is a section of `make bench`."""
