"""What connectors read from the records, and write to them."""

HANDLER_MODULES = ("asking",)
