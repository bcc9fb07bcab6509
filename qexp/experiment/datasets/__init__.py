"""All that must know both a dataset (`env=csv`) and stored runs."""
