"""Read nested levels of groups from a tree, and say how far each group can be trusted."""
