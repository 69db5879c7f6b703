"""Corrections: marks that hold on their own image, and a residual head for all other images."""
