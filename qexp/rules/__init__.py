"""Rule systems, soft and sharp: their genomes, closed forms, circuits and text."""
