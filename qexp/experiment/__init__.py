"""One training loop for all methods, and the final test."""
