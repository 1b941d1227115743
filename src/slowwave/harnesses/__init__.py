"""What agents use: the client, hooks, memory files and one adapter a framework."""
