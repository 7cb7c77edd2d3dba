"""Which model answers a question, whether a person must look, and the profile that stores both."""
