"""Kubeconfigs as people save them. Nothing is connected to."""

import ssl

import pytest

from tenure.connectors.kubernetes.credentials import Credentials
from tenure.core.refusal import Unreachable

KUBECONFIG = """current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: "%s"}}]
users: [{name: u, user: {token: s3cret}}]
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "config").write_bytes(text.encode(encoding))
        return Credentials(str(tmp_path / "config"))

    return read


def test_a_byte_order_mark_and_crlf_change_nothing(read):
    found = read("\ufeff" + (KUBECONFIG % "https://[::1]:6443/k8s/c-1").replace("\n", "\r\n"))
    assert found.headers == {"Authorization": "Bearer s3cret"}


@pytest.mark.parametrize("server", ["k8s.invalid:6443", "https://k8s.invalid:port"])
def test_a_server_that_is_no_address_is_named(read, server):
    with pytest.raises(Unreachable, match=r"The `server` in .*config is not an address"):
        read(KUBECONFIG % server)


def test_a_broken_file_is_refused_without_quoting_its_secret(read):
    with pytest.raises(Unreachable, match="not valid YAML at line 4, column 40") as caught:
        read(KUBECONFIG.replace("s3cret}", "s3cret"))
    assert "s3cret" not in str(caught.value)


def test_another_encoding_is_named(read):
    with pytest.raises(Unreachable, match="is not UTF-8"):
        read(KUBECONFIG % "https://k8s.invalid", "utf-16")


def test_no_way_of_saying_no_turns_off_the_check_of_certificates(read):
    saying = KUBECONFIG.replace('"%s"', '"https://k8s.invalid", insecure-skip-tls-verify: %s')
    assert read(saying % "no").tls.verify_mode is ssl.CERT_REQUIRED
    with pytest.raises(Unreachable, match="not a kubeconfig"):
        read(saying % '"false"')
