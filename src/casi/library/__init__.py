"""The user's own photos: the nearest by colour, and second shots of the same scene. Needs no torch."""
