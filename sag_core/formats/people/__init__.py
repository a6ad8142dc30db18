"""Columns and cells that say who wrote an answer, and the ids that replace them."""
