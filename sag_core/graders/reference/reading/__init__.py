"""The slow step: what the networks and the words say of each answer. `answers.py` is its entry."""
