"""Loggers: where metrics go besides the run folder."""
