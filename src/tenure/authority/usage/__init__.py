"""Batch jobs, their accounts, and usage that is posted directly."""

HANDLER_MODULES = ("accounts", "posted", "recording", "showing")
