"""What to do about a gap: actions that were tried by refitting, and what to look at where none can be."""
