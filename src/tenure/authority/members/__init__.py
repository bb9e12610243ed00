"""Who may use an allocation, and within what limits of their own."""

HANDLER_MODULES = ("changing", "class_lists", "overrides", "showing")
