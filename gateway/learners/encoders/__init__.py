"""Sentence encoders. They need the `learn` extra, so they are imported late."""
