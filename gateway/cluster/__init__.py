"""`batch --ray`: a folder of files, labelled in parts by the workers of a Ray cluster."""
