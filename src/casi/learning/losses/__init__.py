"""The three terms of the joint loss (CASI, Eq. 1)."""
