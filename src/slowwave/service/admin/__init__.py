"""Keys and grants, the audit log, backups, status, and background maintenance."""
