"""Answers as other systems and public data sets lay them out."""
