"""Labels and filters a corpus of many files with several models."""
