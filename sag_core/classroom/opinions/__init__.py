"""A run as the start of a question's proposals. What it says of an answer is its opinion.

`trust.py` weighs opinions by the marks, and `correcting.py` makes proposals of that.
"""
