"""Committing what a pass over a Kubernetes cluster has planned."""
