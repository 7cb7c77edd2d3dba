"""Fits a profile to labelled rows, and certifies its error budget."""
