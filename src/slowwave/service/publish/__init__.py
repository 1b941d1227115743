"""What was extracted becomes memory: `submit` or `propose`, then `candidates`, then `reconcile`."""
