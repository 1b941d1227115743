"""Reads traces into sessions: `files` from disk, `live` from a tracing service, both through `formats`."""
