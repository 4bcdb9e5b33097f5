"""Lets public names show the module that users import them from."""

import sys


def adopt(package: str) -> None:
    """Tracebacks, help and pickles then name no private module, so those are free to move."""
    module = sys.modules[package]
    for name in module.__all__:
        member = getattr(module, name)
        if isinstance(member, type) or hasattr(member, "__code__"):
            member.__module__ = package
