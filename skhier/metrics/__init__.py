"""Scores of a tree against labels, similarities or comparisons."""
