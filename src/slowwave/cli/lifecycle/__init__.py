"""Commands that erase, move, replay and back up data."""
