"""What is done on tables alone: pairing with labels, tallies, and which counts to review."""
