"""Finding templates in an image."""
