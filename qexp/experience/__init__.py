"""The experience that learners get from an env: transitions, their collector, and replay."""
