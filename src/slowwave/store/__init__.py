"""The DuckDB record and the LanceDB index."""
