"""One fill: the guide, synthesis from the photo's own patches, and the blend."""
