"""Scoring fills, and comparing methods under a protocol. Needs the `train` extra."""
