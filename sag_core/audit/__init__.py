"""Checks of whether a grader can be trusted. See docs/reference/audit.md."""
