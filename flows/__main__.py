"""`python -m slowwave.flows` runs the consolidation flow once."""

from slowwave.flows.consolidation import consolidation

consolidation()
