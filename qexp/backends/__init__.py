"""Backends: where the quantum part of a policy runs."""
