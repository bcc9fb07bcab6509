"""The machinery that plays any env: copies of it, its table, or a twin."""
