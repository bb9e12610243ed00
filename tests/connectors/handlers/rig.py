"""A cluster whose handlers are handler.sh, and passes over it that a test steps through."""

import json
import os
import threading
from pathlib import Path

from tenure.authority.records import find
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, take_turn
from tenure.contract.connectors import ShowStatus
from tenure.contract.provisioning import ListHandlerRuns
from tenure.store.tables import clusters
from tests.labs.slurm import eventually

HANDLER = [str(Path(__file__).with_name("handler.sh"))]
_PATIENCE_SECONDS = 60
# Longer than any wait between the few retries that tests allow, and less than `status_every`.
_SOON = 5


class Passes:
    def __init__(self, site, cluster="hpc"):
        self.site, self._cluster = site, cluster

    def one_pass(self):
        """It waits for no handler. Gives the seconds until the clock makes more due."""
        authority = self.site.authority
        cluster = authority.read(lambda tx: find(tx, clusters, self._cluster))
        claim = Claim.take(authority, cluster.id)
        take_turn(claim, connector_of(authority, cluster))
        return claim.more_in

    def wait_for_handlers(self):
        for thread in threading.enumerate():
            if thread.name == "tenure-handler":
                thread.join(_PATIENCE_SECONDS)
                assert not thread.is_alive()

    def step(self):
        more_in = self.one_pass()
        self.wait_for_handlers()
        return more_in

    def settle(self):
        """Passes, with the clock moved on to each early retry, until one changes nothing."""
        while True:
            before = self._journal_head()
            more_in = self.step()
            if self._journal_head() == before:
                if more_in >= _SOON:
                    return
                self.site.advance(seconds=more_in)

    def status(self):
        return next(
            c for c in self.site.call(ShowStatus()).connectors if c.cluster == self._cluster
        )

    def runs(self, lease):
        return self.site.all(ListHandlerRuns(lease=lease.id))

    def outcomes(self, lease):
        return [(run.operation, run.outcome) for run in self.runs(lease)]

    def _journal_head(self):
        return self.site.authority.write(lambda tx: tx.next_seq)


class Rig(Passes):
    def __init__(self, site, folder):
        super().__init__(site)
        self.folder = folder
        for name in ("live", "before", "after", "gates", "locks"):
            (folder / name).mkdir(parents=True)
        for name in ("calls", "overlaps"):
            (folder / name).touch()

    def settings(self, **changes):
        commands = dict.fromkeys(("create", "modify", "delete"), HANDLER)
        own = {"actions": {"reboot": HANDLER}, "retries": 1, "directory": str(self.folder)}
        return {"kind": "handler", **commands, **own, **changes}

    def connect(self, **changes):
        self.site.apply({"clusters": [{"name": "hpc", "connector": self.settings(**changes)}]})

    def running(self, **fields):
        lease = self.site.lease(**fields)
        self.settle()
        return self.site.show(lease)

    def before(self, operation, code=""):
        (self.folder / "before" / operation).write_text(f"{code}\n")

    def after(self, operation, code=""):
        (self.folder / "after" / operation).write_text(f"{code}\n")

    def close_gate(self, id_):
        os.mkfifo(self.folder / "gates" / id_)

    def wait_at_gate(self, id_):
        eventually((self.folder / "gates" / f"{id_}.reached").exists)

    def open_gate(self, id_):
        gate = self.folder / "gates" / id_
        with gate.open("w"):
            gate.unlink()

    def live(self):
        return sorted(path.name for path in (self.folder / "live").iterdir())

    def calls(self, operation=None):
        given = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in given if operation in (None, call["operation"])]

    def overlaps(self):
        return (self.folder / "overlaps").read_text()
