"""Reading labels: a module for each format, and their pairing with images."""
