"""fastText's Python interface."""
