"""The five estimators, and what they share."""
