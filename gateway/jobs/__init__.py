"""Work on many rows: `batch`, `eval`, and the reads of a fit. Also the checks of `doctor`."""
