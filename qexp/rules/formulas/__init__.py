"""Sharp rules that conclude with numbers: a formula for each control of the action."""
