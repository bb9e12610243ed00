"""Quota trees: guarantees and ceilings on use at one moment."""
