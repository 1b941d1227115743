"""The server's process and its interfaces."""
