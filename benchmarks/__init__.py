"""Speed and many-seed scores. docs/results.md says how to run each."""
