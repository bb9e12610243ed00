"""What clusters charge for, and at what rates."""

HANDLER_MODULES = ("changing", "rates")
