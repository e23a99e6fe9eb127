"""Smaller models: pruning and product quantization."""
