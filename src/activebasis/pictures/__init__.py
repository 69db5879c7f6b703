"""Pictures for people: sketches of templates, overlays on images, and the report."""
