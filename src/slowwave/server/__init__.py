"""The owner's process and its interfaces."""
