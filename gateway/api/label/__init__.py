"""The work of the `label` command: a file as the source of the review queue."""
