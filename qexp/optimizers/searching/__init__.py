"""What the optimizers that need no gradients share."""
