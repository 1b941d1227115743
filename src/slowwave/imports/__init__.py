"""Readers of other memory systems' files, for `slowwave data import`."""
