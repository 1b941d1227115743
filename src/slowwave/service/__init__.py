"""Governed operations. They run in the owner, check access and write the audit log."""
