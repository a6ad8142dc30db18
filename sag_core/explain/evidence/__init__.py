"""Our own method, `evidence`: a prediction of the words that a person would mark.

`built_in.py` has the weights that it starts from. `fitting.py` corrects them with a data set's
annotations, over the columns of `features.py`, and `learner.py` keeps those fits. `method.py` puts
the two together for one answer.
"""
