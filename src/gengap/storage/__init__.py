"""Atomic writes, stored formats, and the store of finished work."""
