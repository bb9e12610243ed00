"""The README's way from a running cluster to a first balance."""

from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.docs.pages import follow, section

pytestmark = ON_REAL_SLURM


def test_it_leads_to_a_balance_with_the_clusters_jobs_in_it(tenure, slurm, monkeypatch):
    slurm("sacctmgr -i add account newcomers")
    slurm("sacctmgr -i add user labu1 account=newcomers")
    slurm.wait_for_end(slurm.submit("labu1", "--account=newcomers", seconds=2))
    monkeypatch.setenv("TENURE_DB", "hpc.db")  # "The name of a new file", as the text says.
    follow(section("README.md", "Start from a Slurm cluster"), tenure, monkeypatch)
    assert float(tenure.json("balance newcomers")["charged"]) > 0
