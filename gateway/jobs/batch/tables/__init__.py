"""Parquet and xlsx, which can't be appended to. The writers need the `tables` extra, so they are imported late."""
