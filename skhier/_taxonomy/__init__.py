"""Named groups on a few levels, which their user can correct, add to and keep.

``groups.py`` is the one record of who belongs where. Finding, editing and updating each return
one, and ``fitted.py`` makes all else follow from it.
"""
