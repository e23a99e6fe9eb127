"""The weighted algorithm's optimizer, which gives the same bytes on any number of threads."""
