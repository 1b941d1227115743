"""What is read off a text: sentences, pasted spans, secrets, dates, labels and vectors."""
