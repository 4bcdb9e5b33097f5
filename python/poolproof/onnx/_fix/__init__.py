"""Step 4: putting rewrites in place of the nodes that are wrong."""
