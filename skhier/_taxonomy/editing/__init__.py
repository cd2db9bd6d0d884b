"""Corrections of a taxonomy's groups: the edits, their history, and the file that lists them."""
