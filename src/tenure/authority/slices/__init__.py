"""Slices: machines and the networks between them, each an ordinary lease."""

HANDLER_MODULES = ("changing", "creating", "showing")
