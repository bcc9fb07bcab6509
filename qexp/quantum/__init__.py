"""The mathematics of the circuits and spin models, apart from where they run."""
