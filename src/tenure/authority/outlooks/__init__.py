"""How allocations stand, for those who use them."""

HANDLER_MODULES = ("showing",)
