"""`env=csv`: from a labelled table in a file to episodes."""
