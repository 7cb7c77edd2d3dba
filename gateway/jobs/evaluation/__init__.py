"""Measures answers against labelled rows."""
