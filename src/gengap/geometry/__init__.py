"""Exact distances between sets of points. NumPy and SciPy only; no input or output."""
