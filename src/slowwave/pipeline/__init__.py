"""What a command or worker runs: `pull` reads sources, and `job` runs the stages of `worker`."""
