"""The stages that a worker runs."""
