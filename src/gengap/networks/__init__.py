"""A small layer graph, its norms, and explicit networks. NumPy and SciPy only; no input or output."""
