"""What the optimizers that follow gradients share."""
