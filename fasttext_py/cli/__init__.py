"""The `fasttext-py` command."""
