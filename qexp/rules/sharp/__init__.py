"""Sharp rules: first-match lists of yes-or-no conditions, which mean just what they say."""
