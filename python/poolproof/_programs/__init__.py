"""Reads the pooling and convolution calls of PyTorch modules. PyTorch is imported on use."""
