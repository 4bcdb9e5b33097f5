"""Step 2: the shape of every value, and the layer that each node is meant to be."""
