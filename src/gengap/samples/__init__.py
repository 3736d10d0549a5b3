"""Rows with their labels, groups, times and weights; and the ways to hold some out."""
