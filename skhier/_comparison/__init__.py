"""Trees from comparisons: votes, kernels, linkages and oracles."""
