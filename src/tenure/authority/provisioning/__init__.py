"""Leases on clusters with handlers: what to run next, and what each answer means."""

HANDLER_MODULES = ("modifying", "actions", "logs", "quarantine", "keys")
