"""Users, their tokens and their logins."""

HANDLER_MODULES = ("changing", "tokens")
