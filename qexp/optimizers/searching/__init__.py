"""What the evolutionary optimizers share: fitness, selection, polishing and pruning."""
