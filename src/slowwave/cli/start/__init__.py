"""The commands that a newcomer needs first."""
