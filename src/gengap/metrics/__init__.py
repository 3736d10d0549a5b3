"""One table of metrics, with their intervals."""
