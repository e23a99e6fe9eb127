"""Trains classifiers: as fastText does, or by the weighted recipe."""
