"""Allocations and their grants."""

HANDLER_MODULES = ("changing", "grants", "showing")
