"""Pairs a model's nodes with the calls of the PyTorch module that it was exported from."""
