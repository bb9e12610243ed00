"""Turning what a Slurm cluster has into records, and following it as it changes."""

HANDLER_MODULES = ("importing",)
