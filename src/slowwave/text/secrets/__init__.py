"""Finds secrets for `redaction`: by their `shapes`, or `near_labels` by their `resemblance` to a password."""
