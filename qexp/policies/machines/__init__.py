"""Boltzmann machines that are warm enough for their samples to matter."""
