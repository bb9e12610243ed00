"""Batch jobs, and the accounts under which they run."""
