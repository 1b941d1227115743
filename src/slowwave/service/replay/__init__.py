"""Another extractor reads the stored sessions, and what it finds is applied or discarded."""
