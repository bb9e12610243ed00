from tests.cli.shell import SITE, words


def test_with_no_site_to_ask_it_is_the_help(shell):
    assert shell("").startswith("Usage: tenure")


def test_it_shows_my_balances_and_my_leases_though_slurm_is_away(
    shell, server, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TENURE_URL", server[0])
    monkeypatch.setenv("TENURE_TOKEN", server[1])
    shell.apply(SITE.replace("members: [ana]", "members: [ana, ben]"))
    mine, _ = (shell.json(f"lease create --user {u} --nodes 1 --for 1h") for u in ("ana", "ben"))
    shell.apply("clusters: [{name: old, connector: {kind: slurm}}]")
    monkeypatch.setenv("TENURE_TOKEN", shell.json("token create --user ana")["token"])
    home = words(shell(""))
    assert home[2].startswith("main 10,000 ")
    assert "Pending jobs: unknown." in home
    assert home[-1].startswith("Warning: old: Cannot run squeue")
    assert [lease["id"] for lease in shell.json("")["leases"]] == [mine["id"]]
