"""What grading a class stores: proposals, final scores and feedback."""
