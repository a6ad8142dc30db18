"""The parts of the Graders page."""
