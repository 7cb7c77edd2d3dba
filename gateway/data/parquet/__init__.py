"""Rows from Parquet. It needs the `tables` extra, so it is imported late."""
