from pathlib import Path

from tests.cli.shell import words


def test_a_request_is_made_listed_and_trimmed(tenure):
    tenure.apply()
    id_ = tenure.json("request more 5000 --allocation main --reason 'More runs'")["id"]
    assert "5,000 SU more 0 of 10,000 SU" in words(tenure("request list"))[1]

    shown = words(tenure(f"request approve {id_} --service-units 2000 --reason 'Short year'"))
    assert {"approved 2,000 SU more", "answer Short year"} <= set(shown)
    assert tenure.json("allocation show main")["granted"] == "12000"
    assert (tenure.json("request list"), len(tenure.json("request list --all"))) == ([], 1)


def test_a_class_list_is_imported_as_a_spreadsheet_saved_it(tenure):
    tenure.apply()
    Path("class.csv").write_text(
        "Ocean 101\r\nName;Login\r\nBen;BEN\r\nCho;cho\r\nGuest;\r\n", "utf-8-sig"
    )
    line = "member import class.csv --allocation main --cap 50"
    assert "'cho' (row 4)" in tenure.error(line, 2)["message"]
    assert "main would have 2 added." in tenure(f"{line} --add-users --dry-run")
    assert tenure.json(f"{line} --add-users")["skipped_rows"] == [5]
    assert [m["cap"] for m in tenure.json("member list --allocation main")] == [None, "50", "50"]


def test_logins_qos_and_priority_are_set_exported_and_pruned(tenure):
    tenure.apply()
    tenure("user change ana --login hpc=a123")
    tenure("grant change hpc/gpu --allocation main --qos high")
    tenure("allocation change main --max-priority 5")
    exported = tenure("export")
    assert all(text in exported for text in ("hpc: a123", "qos: high", "max_priority: 5"))
    assert tenure.apply(exported)["changes"] == []

    assert "is ana's" in tenure.error("user change ben --login hpc=a123", 1)["message"]
    assert tenure.json("user change ana --login hpc=")["logins"] == {}
    tenure("user change ben --login hpc=b456")
    tenure("apply site.yaml --prune")
    assert [user["logins"] for user in tenure.json("user list")] == [{}, {"hpc": "a123"}, {}]
