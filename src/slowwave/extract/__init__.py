"""The two extractors, and the model's judge."""
