"""The server's operations. Each checks access, and runs in a unit of work that ends with its audit entry."""
