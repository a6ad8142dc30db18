"""The fast step: ideas and scores from the readings and the marks. `posterior.py` is its entry."""
