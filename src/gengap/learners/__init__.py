"""Ways to train, behind one interface."""
