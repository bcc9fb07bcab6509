"""Rule systems: their genes, closed forms, circuits, words and explanations."""
