"""The route of Lin et al. (IJCAI 2022, https://arxiv.org/abs/2205.02618), as published."""
