"""The ledger, what counts against it, and moving money by hand."""

HANDLER_MODULES = ("budgets", "refunds", "showing")
