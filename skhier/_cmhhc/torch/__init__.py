"""The networks that align the views, their contrastive loss, and gradient descent."""
