"""Balances, summaries of usage, and statements."""

HANDLER_MODULES = ("balances", "statements", "summaries")
