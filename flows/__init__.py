"""Prefect flows. Prefect sees ids and counts, never text."""
