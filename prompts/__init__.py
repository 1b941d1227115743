"""One file a prompt."""
