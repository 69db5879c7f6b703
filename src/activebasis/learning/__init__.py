"""What the methods share in learning: examples, labels, the training set and template fitting."""
