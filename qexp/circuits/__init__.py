"""Circuits as plain data, the pass that fuses their gates, and the kernels that run them."""
