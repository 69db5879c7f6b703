"""Learning a dictionary of templates, with examples or without."""
