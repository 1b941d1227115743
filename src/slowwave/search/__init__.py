"""Ranking and the context block. No I/O."""
