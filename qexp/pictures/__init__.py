"""Pictures, drawn without pyplot so that they need no screen and leave a notebook's state alone."""
