"""Everything that answers questions, the wrappers around it, admission and identity."""
