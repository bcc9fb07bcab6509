"""Scoring candidates: from their outputs to actions, and from episodes to returns."""
