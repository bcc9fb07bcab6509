"""The simulator of noisy circuits."""
