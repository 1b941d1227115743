"""A seeded fault run on real processes. See `python -m benchmarks.faults --help`."""
