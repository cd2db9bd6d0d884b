"""Trees in the Poincare disk, in NumPy. The training is in ``_torch``."""
