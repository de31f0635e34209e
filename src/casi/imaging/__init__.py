"""Work on arrays alone, shared by training and filling so that the two cannot drift apart."""
