"""The mathematics of the last layer. NumPy and SciPy only; no input or output."""
