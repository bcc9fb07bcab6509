"""Variational circuits: their shape, a compiled simulator, and gradients on a device."""
