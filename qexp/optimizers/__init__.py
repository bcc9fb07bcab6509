"""Optimizers: how a policy is trained."""
