"""Runs, and what was computed from them."""
