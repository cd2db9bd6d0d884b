"""What users hand to an estimator: views and parameters, and their checks."""
