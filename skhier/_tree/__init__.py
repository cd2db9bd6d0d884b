"""The tree that every estimator returns, and the formats it is written in."""
