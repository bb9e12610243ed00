"""The quota forest: its trees, and what they hold."""

HANDLER_MODULES = ("changing", "showing")
