"""What a trace may not exceed."""

RECORD_CHARACTERS = 64 * 2**20
"""One line, one element of a top-level array, or one database value."""
NESTING = 200
EXPANSION = 250
"""How many times its own size a compressed file may become."""
EXPANDED_BYTES = 16 * 2**30
ZIP_MEMBERS = 100_000
TURNS = 200_000
"""In one session."""
SPANS = 300_000
"""In one file, whose spans are held until its end because they come in any order."""
DAMAGED_RECORDS = 1000
"""In a row, after which the rest of the file is given up."""
CLIP = 8000
"""Characters kept of a tool or injected turn."""
ARGUMENTS = 300
"""Characters kept of a tool call's arguments."""
ARGUMENT = 120
"""Characters that one long argument keeps among many."""
OPEN_CALLS = 200
"""Tool calls that wait for their results at one time."""
LABELS = 200
"""Metadata entries kept of one record."""
