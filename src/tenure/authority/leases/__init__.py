"""Granting, changing and showing leases."""

HANDLER_MODULES = ("creating", "changing", "showing", "explaining")
