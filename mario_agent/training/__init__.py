"""Joins games and a learner into a run that can be stopped and resumed."""
