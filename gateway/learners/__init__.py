"""Sentence encoders and the heads on top of them. Its modules need the `learn` extra, so they are imported late."""

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
