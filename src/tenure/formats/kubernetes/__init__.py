"""Kubernetes objects, as its API server sends them. Only the fields that matter are decoded."""
