"""The Prefect processes that `up` and `demo` start."""
