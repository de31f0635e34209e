"""Training: networks, losses, data, the loop and export. Needs the `train` extra."""
