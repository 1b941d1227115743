"""The guarantees, as pure functions over records."""
