"""The forms of learning curves."""
