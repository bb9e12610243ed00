"""Taking in the records that a centre kept before."""

HANDLER_MODULES = ("importing",)
