"""The bottom layer: Gabor strokes, their responses and their statistics in natural images."""
