"""Forgetting, pausing, erasing, and a person's own data."""
