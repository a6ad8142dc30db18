"""Deleting, undoing, restoring, and removing for good."""
