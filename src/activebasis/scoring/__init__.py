"""The probability that a match is an object: cues, a fitted prior and a discriminant."""
