"""Optuna studies over any config keys."""
