"""The two ways in which a Boltzmann machine gives action values."""
