"""Active learning, for `label`: which rows of a file to ask a person about, and how far that has come."""
