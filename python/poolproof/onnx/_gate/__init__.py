"""Decides whether reports pass, and writes that down for a CI system or a colleague."""
