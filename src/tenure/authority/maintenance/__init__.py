"""Maintenance: times in which nodes are given to no new lease."""

HANDLER_MODULES = ("scheduling",)
