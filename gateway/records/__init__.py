"""Records of decisions, their labels and their audits. Whatever touches the database needs the `records` extra."""
