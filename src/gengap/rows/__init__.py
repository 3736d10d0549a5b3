"""Rows in memory or on disk, read in batches."""
