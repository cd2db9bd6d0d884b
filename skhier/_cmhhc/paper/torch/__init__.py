"""The autoencoders, their joint training with the metric, and the map into the disk."""
