"""What `slowwave demo` runs: the consolidation flow on the sessions in this folder."""
