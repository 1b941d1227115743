"""Commands that read traces and manage stored sessions."""
