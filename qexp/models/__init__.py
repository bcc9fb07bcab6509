"""Functions with weights, and their gradients. They know nothing of envs or actions."""
