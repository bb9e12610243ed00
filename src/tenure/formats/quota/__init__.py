"""Quota trees: as a site file writes them, in scenarios, and from MCAD, YuniKorn and Kueue."""
