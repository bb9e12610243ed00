from pathlib import Path

from tests.authority.adoption.centre import CONF, DUMP
from tests.cli.shell import words


def test_an_import_from_files_tells_the_rates_and_leads_to_a_balance(tenure):
    Path("dump.cfg").write_text(DUMP)
    Path("slurm.conf").write_text(CONF)
    line = "slurm import hpc --file dump.cfg --conf slurm.conf"
    told = words(tenure(line))
    assert {"Read 3 accounts and 3 users.", "mode observe", "hpc/gpu 10"} <= set(told)
    assert tenure.json("balance tides")["available"] == "100"
    assert words(tenure(line))[-1] == "Nothing differs."


def test_a_bad_line_is_named_with_its_file_and_nothing_is_imported(tenure):
    Path("dump.cfg").write_text(DUMP + "User - 'dee")
    assert "dump.cfg: line 14: A quotation" in tenure("slurm import hpc --file dump.cfg", status=2)
    assert tenure.json("cluster list") == []


def test_opening_an_observed_cluster_warns_that_leases_reserve_nothing(tenure):
    Path("dump.cfg").write_text(DUMP)
    assert "No cluster here" in tenure("usage compare", status=2)
    tenure("slurm import hpc --file dump.cfg")
    assert "nothing keeps its nodes free" in tenure("booking change hpc --open")
    tenure.apply("clusters: [{name: hpc, connector: {kind: slurm, cluster: lab, manage: []}}]")
    assert "Warning" not in tenure("booking change hpc --open")
