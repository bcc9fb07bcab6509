"""Curricula: how the task changes during training."""
