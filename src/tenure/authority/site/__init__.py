"""The site as a whole: its description, its journal and its health."""

HANDLER_MODULES = ("applying", "checking", "exporting", "journal")
