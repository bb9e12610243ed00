"""Pods that run together or not at all, and what becomes of their leases."""
