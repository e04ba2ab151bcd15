"""Joins games and an algorithm into a run that can be stopped and resumed."""
