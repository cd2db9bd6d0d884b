"""Data to try the estimators on. Nothing is downloaded."""
