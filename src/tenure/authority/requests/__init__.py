"""What PIs ask for, and what administrators decide."""

HANDLER_MODULES = ("asking", "deciding", "leases", "showing")
