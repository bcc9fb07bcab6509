"""What learners get from an env: transitions, their collector, and their replay."""
