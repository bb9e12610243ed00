"""Tenure as the scheduler of a Kubernetes cluster."""
