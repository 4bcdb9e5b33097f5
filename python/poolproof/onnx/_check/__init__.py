"""Step 3: the verdict on each node, and what else is amiss in the file."""
