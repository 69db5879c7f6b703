"""Parts of parts: composed bottom-up, and completed top-down (Kortylewski et al.)."""
