"""Keeps Slurm's accounts, limits and reservations equal to the records, and charges its jobs."""
