"""Commands that set up, run and check an installation."""
