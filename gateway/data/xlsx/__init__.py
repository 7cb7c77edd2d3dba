"""Rows from a sheet of an Excel workbook. It needs the `tables` extra, so it is imported late."""
