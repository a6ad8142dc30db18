"""An open language model as a grader: its score is read from the tokens that it would write."""
