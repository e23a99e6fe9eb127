"""Texts and labels in CSV, TSV, JSON Lines and Parquet files."""
