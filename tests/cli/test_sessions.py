import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.web.visitors import Visitor


def test_a_link_signs_in_until_the_user_is_signed_out(tenure, server):
    tenure.apply()
    with Visitor(server[0]) as http:
        http.get(tenure.json("login-link --user ana")["url"])
        assert http.is_signed_in
        assert "Sessions ended: 1." in tenure("sign-out --user ana")
        assert not http.is_signed_in
    assert tenure.streams("login-link --user ana")[0].startswith(f"{server[0]}/portal/")
    assert "next 7 days" in tenure.error("login-link --user ana --expires +8d", 2)["message"]


def test_the_file_of_a_secret_is_relative_to_the_site_file(shell, location, monkeypatch, tmp_path):
    monkeypatch.setenv("TENURE_DB", location)
    Path("etc").mkdir()
    Path("etc/site.yaml").write_text(
        "mail: {host: localhost, sender: a@example.org, username: a, password_file: secret}"
    )
    shell("apply etc/site.yaml")
    assert f"password_file: {tmp_path}/etc/secret" in shell("export")
    assert "Mail: ok (notices waiting: 0)" in shell("status")


@pytest.mark.services
def test_a_link_made_on_the_database_finds_the_servers_port(shell, location, monkeypatch):
    monkeypatch.setenv("TENURE_DB", location)
    command = [sys.executable, "-m", "tenure", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ) as process:
        try:
            with Visitor(json.loads(process.stdout.readline())["url"]) as http:
                http.get(shell.json("login-link --user admin")["url"])
                assert http.is_signed_in
        finally:
            process.terminate()
