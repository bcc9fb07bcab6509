"""Observations and actions as rows of named numbers."""
