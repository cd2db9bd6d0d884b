"""Ways to build a tree and to measure its merges, shared by all estimators."""
