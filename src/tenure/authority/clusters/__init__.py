"""Clusters: their records, their hardware as it changes, and their calendars."""

HANDLER_MODULES = ("calendar", "hardware", "kinds", "records")
