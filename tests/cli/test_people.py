from tests.cli.shell import words


def names(rows, key="name"):
    return [row[key] for row in rows]


def test_a_site_is_built_used_and_taken_down_without_yaml(tenure):
    tenure("cluster add hpc")
    assert "Added the resource hpc/gpu." in tenure("resource add hpc/gpu --type gpu --rate 20")
    assert "Added the user ana." in tenure("user add ana --email ana@example.org")
    tenure("project add climate --pi ana --title 'Climate models'")
    tenure("allocation add main --project climate --service-units 1234567.5 --end 2090-12-31")
    tenure("grant add hpc/gpu --allocation main --amount 8")
    tenure("member add ana --allocation main --cap 5000")

    assert "hpc/gpu gpu 20" in words(tenure("resource list"))
    assert "ana no yes ana@example.org" in words(tenure("user list"))
    assert "climate ana Climate models" in words(tenure("project list"))
    assert words(tenure("allocation list"))[1] == (
        "main climate active 1,234,567.5 1,234,567.5 2091-01-01 00:00 UTC"
    )
    assert "hpc/gpu 8 no limit" in words(tenure("grant list --allocation main"))
    assert "ana active 5,000" in words(tenure("member list --allocation main"))
    assert "grants hpc/gpu (8 at once)" in words(tenure("allocation show main"))

    assert tenure.error("user remove ana", status=1)["code"] == "conflict"
    assert tenure("member remove ana --allocation main") == "Removed ana from main.\n"
    tenure("grant remove hpc/gpu --allocation main")
    tenure("allocation remove main")
    tenure("project remove climate")
    tenure("user remove ana")
    tenure("resource remove hpc/gpu")
    tenure("cluster remove hpc")
    assert tenure.streams("cluster list") == ("", "There are no clusters.\n")
    assert tenure.json("project list") == []


def test_a_change_touches_only_what_it_names_and_clear_removes_a_value(tenure):
    tenure.apply()
    tenure("user change ben --admin --email ben@example.org --full-name 'Ben B'")
    tenure("user change ben --clear full-name")
    ben = tenure.json("user show ben")
    assert (ben["admin"], ben["email"], ben["full_name"]) == (True, "ben@example.org", None)
    assert tenure.json("user change ben --inactive")["active"] is False

    assert "granted unmetered" in words(tenure("allocation change main --clear service-units"))
    assert tenure.json("allocation change main --status inactive")["state"] == "inactive"
    tenure("grant change hpc/cpu --allocation main --amount 16")
    tenure("grant change hpc/cpu --allocation main --minutes 600")
    grant = tenure.json("grant show hpc/cpu --allocation main")
    assert (grant["amount"], grant["minutes"]) == (16, 600)
    tenure("resource change hpc/gpu --model a100")
    assert tenure.json("resource show hpc/gpu")["model"] == "a100"


def test_a_change_that_is_empty_or_contradicts_itself_is_bad_usage(shell):
    assert "Say what to change" in shell("allocation change main --reason why", status=2)
    assert "not both" in shell("user change ben --email b@example.org --clear email", status=2)
    assert "takes email or full-name" in shell("user change ben --clear admin", status=2)
    assert "TREE=LEAF" in shell("allocation change main --quota physics", status=2)
    assert "either --allocation or --project" in shell("member remove ben", status=2)
    assert "or else --remove" in shell("member override ben hpc/cpu --allocation main", status=2)


def test_a_member_is_narrowed_promoted_and_taken_off_the_project(tenure):
    tenure.apply()
    tenure("member add ben --allocation main")
    override = "member override ben hpc/cpu --allocation main"
    assert "overrides hpc/cpu (4 at once)" in words(tenure(f"{override} --amount 4"))
    assert tenure.json(f"{override} --remove")["overrides"] == []
    tenure("member change ben --allocation main --cap 50")
    assert tenure.json("member show ben --allocation main")["cap"] == "50"
    assert tenure.json("project change climate --add-manager ben")["managers"] == ["ben"]

    tenure("member remove ben --project climate")
    assert names(tenure.json("member list --allocation main"), "user") == ["ana"]
    assert tenure.json("project show climate")["managers"] == []


def test_a_rate_is_set_for_later_listed_and_removed(tenure):
    tenure.apply()
    rate = tenure.json("rate add hpc/gpu 12.5 --start 2090-01-01")
    assert f"{rate['id']} hpc/gpu 12.5 2090-01-01 00:00 JST" in words(tenure("rate list"))
    tenure(f"rate remove {rate['id']}")
    assert names(tenure.json("rate list --resource hpc/gpu"), "rate") == ["10"]


def test_a_token_is_shown_once_and_can_be_revoked(tenure):
    tenure.apply()
    token = tenure.json("token create --user ana --label laptop --expires 2090-01-01")
    listed = tenure("token list --user ana")
    assert token["id"] in listed
    assert token["token"] not in listed
    tenure(f"token revoke {token['id']}")
    assert tenure.json("token list --user ana")[0]["revoked"] is not None


def test_peoples_text_is_shown_as_it_was_typed(tenure):
    tenure.apply()
    assert "[bold]{x}[/]" in tenure("project change climate --title '[bold]{x}[/]'")
    tenure("allocation change main --service-units 5 --reason 'one\ntwo\u202e'")
    assert "service_units 10000 -> 5" in tenure("log --last 1")
    assert r"one\ntwo\u202e" in tenure("log --last 1")
