"""The network that finds what looks like a few examples, its inputs, and the head."""
