"""Making a course's own assignments and tasks, and testing them before they are released."""
