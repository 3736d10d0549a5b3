"""Where work is done, and how finished work is kept."""
