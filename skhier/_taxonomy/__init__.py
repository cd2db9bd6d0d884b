"""Named groups on a few levels, read from any estimator's tree.

A *split* is a merge of the tree, read from the top, with enough leaves on both of its *sides*. A
branch with fewer is a *twig*, and its rows are *strays*. The *ends* are the branches that the kept
splits leave whole: with their strays, they are the finest groups.
"""
