"""Pulls sessions from the APIs of Langfuse and LangSmith."""
