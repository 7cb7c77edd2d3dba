"""One HTML page that needs nothing else, and may run no script."""
