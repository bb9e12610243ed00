"""A lease: its life, what it holds, and whether it may be granted."""
