import pytest

# One worker takes them all, and so they share one lab.
ON_REAL_SLURM = [pytest.mark.services, pytest.mark.xdist_group("slurm")]
