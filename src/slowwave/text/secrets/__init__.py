"""Finds secrets for `redaction`: by their `shapes`, or `near_labels` by their `likeness` to a password."""
