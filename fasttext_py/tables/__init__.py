"""Texts and labels in CSV, TSV, JSON, Parquet, workbooks and folders."""
