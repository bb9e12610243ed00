"""Moving money by hand, and the ledger that shows it."""

HANDLER_MODULES = ("budgets", "refunds", "showing")
