"""What the simulators of gates are made of: calls to Aer, noise, and density matrices."""
