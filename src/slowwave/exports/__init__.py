"""Memories as Markdown files and skills, and the folders that hold them."""
