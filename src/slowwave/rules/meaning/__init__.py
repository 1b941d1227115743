"""What a statement says, as far as word lists can tell, for comparing two statements."""
