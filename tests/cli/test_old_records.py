import pwd
from pathlib import Path

from tests.cli.shell import words

LIST = """Account,PI,PI email,Managers,Start,End,Budget,Notes
main,ben,ben@example.org,root,2025-01-01,31/12/2099,"20,000",renewed
"""


def test_a_preview_shows_what_the_import_then_does(tenure, monkeypatch):
    monkeypatch.setattr(pwd, "getpwnam", {"root": pwd.getpwnam("root")}.__getitem__)
    tenure.apply()
    Path("projects.csv").write_text(LIST)
    preview = words(tenure("project import projects.csv --dry-run"))
    assert preview[1].startswith("main climate ben 2025-01-01 2099-12-31 20,000 0 active")
    assert preview[2:] == [
        "This would change 1 of 1 account, and the details of 1 user. Nothing was changed.",
        "Logins that were no user's, and are added: root.",
        "Columns that were not read: Notes.",
        "Logins that this machine does not know: ben.",
    ]
    assert tenure.json("project show climate")["pi"] == "ana"
    assert tenure.json("project import projects.csv")["unknown_logins"] == ["ben"]
    assert tenure.json("balance main")["granted"] == "20000"


def test_members_are_exported_for_scripts(tenure):
    tenure.apply()
    tenure("member add ben --allocation main")
    assert tenure("member export") == "main:ana,ben\n"
    assert tenure("member export --csv").split()[1:] == ["main,climate,ana", "main,climate,ben"]
    assert tenure.json("member export --cluster hpc")[0]["logins"] == ["ana", "ben"]
