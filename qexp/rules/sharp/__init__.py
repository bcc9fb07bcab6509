"""Sharp rules: decision lists of yes-or-no conditions, which mean just what they say."""
