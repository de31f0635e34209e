"""The model file, its card, and running it without torch."""
