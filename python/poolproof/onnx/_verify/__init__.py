"""Step 5: running a model, and comparing it with what it is meant to give."""
