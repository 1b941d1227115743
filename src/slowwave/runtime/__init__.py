"""Configuration, the data directory and child processes."""
