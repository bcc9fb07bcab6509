"""`qexp explain`: a policy in words and pictures."""
