"""The outline of each object found, and what is measured of it."""
