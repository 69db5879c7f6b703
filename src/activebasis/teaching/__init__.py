"""Marks on the images that a person has corrected, and lessons for all others."""
