"""The papers' experiments, and users' variations of them."""
