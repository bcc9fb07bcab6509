"""What the backends that sample spins share, and D-Wave's jobs."""
