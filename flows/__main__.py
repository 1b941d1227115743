"""`python -m slowwave.flows` runs the consolidation flow once."""

from .consolidation import consolidation

consolidation()
