"""Tenure and a real API server, on which it has only the rights that deploy/kubernetes gives."""

import shutil

import pytest

from tenure.cli import state
from tests.cli.shell import Shell
from tests.connectors.kubernetes.cluster import CUSTOM_KINDS, Cluster, define_kind
from tests.connectors.kubernetes.relay import relay_to
from tests.connectors.kubernetes.scheduled import ScheduledSite
from tests.labs.kubernetes import kube_lab


@pytest.fixture(scope="session")
def kubernetes():
    with kube_lab(nodes=0) as lab:
        for kind, version in CUSTOM_KINDS.items():
            define_kind(lab, kind, version)
        for name, value in (("urgent", 100), ("modest", 10)):
            body = {"metadata": {"name": name}, "value": value}
            lab.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", body)
        yield lab


@pytest.fixture
def cluster(kubernetes):
    cluster = Cluster(kubernetes)
    yield cluster
    cluster.reset()


@pytest.fixture
def earth(cluster):
    return cluster.namespace("earth")


@pytest.fixture
def life(cluster):
    return cluster.namespace("life")


@pytest.fixture
def new_site(cluster, earth, life, initialised_file, tmp_path):
    """Every story ends with `tenure check`."""
    sites = []

    def make(location=None):
        location = location or shutil.copy(initialised_file, tmp_path / f"site{len(sites)}.db")
        sites.append(ScheduledSite(str(location), cluster, earth, life))
        sites[-1].configure()
        return sites[-1]

    yield make
    problems = [site.problems() for site in sites]
    for site in sites:
        site.close()
    assert not any(problems), problems


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def tenure(initialised_file, tmp_path, monkeypatch, capsys):
    """A shell on a new database, by the real clock."""
    monkeypatch.delenv("TENURE_URL", raising=False)
    monkeypatch.setenv("TENURE_DB", str(shutil.copy(initialised_file, tmp_path / "shell.db")))
    monkeypatch.setenv("TENURE_DEBUG", "1")
    monkeypatch.setattr(state, "SYSTEM_SETTINGS", tmp_path / "system.yaml")
    monkeypatch.chdir(tmp_path)
    shell = Shell(capsys)
    yield shell
    assert shell.json("check")["problems"] == []


@pytest.fixture
def relay(kubernetes):
    with relay_to(kubernetes) as relay:
        yield relay
