"""Encodings turn features into qubits, numbered states or network inputs."""
