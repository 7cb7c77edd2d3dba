"""Labelling a file of any length, so that a run can be killed and resumed."""
