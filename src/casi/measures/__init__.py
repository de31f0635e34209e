"""Measures of a fill against the truth, one a file. Needs the `train` extra."""
