"""Learning from what a user points at: boxes and crops."""
