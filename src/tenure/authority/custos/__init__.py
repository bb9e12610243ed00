"""Custos's collections, as views of Tenure's records and calls of its operations."""
