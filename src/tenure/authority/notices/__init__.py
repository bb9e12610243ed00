"""Notices: what people should be told, and keeping it until they have been."""
