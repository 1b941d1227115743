"""What people decide and write: the queue, approvals, skills, knowledge and edits."""
