"""Step 1: reading and writing a model, and what its file records."""
