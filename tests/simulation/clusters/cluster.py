"""A cluster with no back end, and what the simulation asks of those that have one."""

from tenure.authority.records import find
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, take_turn
from tenure.store.tables import clusters


class Cluster:
    def __init__(self, simulation, name, patch):
        self.simulation, self.name = simulation, name
        self.chance, self.strikes = simulation.chance, simulation.faults.strikes
        self.nodes = simulation.topology.nodes[name]
        # That of the last pass, if it was completed.
        self.report = None

    @property
    def leases(self):
        return self.simulation.auditor.open_on(self.name)

    def run_pass(self, server, force=False):
        self.report, authority = None, server.authority
        record = self.record(server)
        if record.connector and (claim := Claim.take(authority, record.id)):
            self.report = take_turn(claim, connector_of(authority, record), force=force)

    def record(self, server):
        return server.authority.read(lambda tx: find(tx, clusters, self.name))

    def work(self):
        """Something ordinary happens in the back end."""
        self.simulation.clients.ask()

    def catch_up(self):
        """Time has passed."""

    def disturb(self):
        """Faults have their chance, between two steps."""

    def heal(self):
        """Outages end. What was lost or edited stays so."""

    def finish_work(self):
        """The back end does what it has been asked to."""

    def stop_all_work(self):
        """Its users leave."""

    def check_freed(self, lease):
        """The lease has just let go of its hardware, so nothing of it may be running."""

    def differences(self):
        """Whatever the back end and the records do not yet agree on."""
        for lease in self.leases:
            is_overdue = lease.state != "waiting" and lease.end <= self.simulation.now
            is_late = lease.state == "starting" and not self._lacks_a_node(lease)
            if is_overdue or is_late or lease.state == "ending":
                yield f"{lease.id} is {lease.state}."

    def _lacks_a_node(self, lease):
        """A network waits for its machines."""
        machines = (lease.in_slice and lease.in_slice.machines.values()) or [lease.id]
        own = (self.simulation.auditor.leases[id_] for id_ in machines)
        return any(machine.short and not machine.placement.nodes for machine in own)

    def complaints(self):
        if not self.report:
            yield f"The pass over {self.name} was not completed."
        elif not self.report.ok:
            left = [f"{c.name}: {c.error}" for c in self.report.changes if c.error]
            yield f"{self.name} reports {self.report.errors + left}."
