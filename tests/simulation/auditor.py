"""Invariants of the records, checked after each commit with arithmetic of their own."""

from collections import Counter

from sqlalchemy import bindparam

from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases
from tests.simulation.topology import CPUS

SU = 1_000_000
_CHANGED = leases.select().where(leases.c.version > bindparam("seen"))
_CHANGES = """
SELECT c.rowid, c.lease, c.before, c.after, c.version, j.action, j.at FROM lease_changes c
LEFT JOIN journal j ON j.seq = c.version AND j.lease_id = c.lease WHERE c.rowid > ? ORDER BY c.rowid
"""


class Auditor:
    def __init__(self, simulation):
        self._simulation, self._topology = simulation, simulation.topology
        self._connection = simulation.store.database.engine.connect()
        self._last_change = self._last_version = 0
        self.leases = {}
        self.transitions = Counter()
        self.names = {}

    def close(self):
        self._connection.close()

    def query(self, text, *values):
        return self._connection.connection.driver_connection.execute(text, values).fetchall()

    def learn_names(self):
        for table in ("clusters", "allocations", "users"):
            self.names |= dict(self.query(f"SELECT id, name FROM {table}"))

    def open_on(self, cluster):
        own = (lease for lease in self.leases.values() if self.names[lease.cluster_id] == cluster)
        return [lease for lease in own if lease.state != "ended"]

    def after_commit(self):
        if not (changes := self.query(_CHANGES, self._last_change)):
            return
        rows = self._connection.execute(_CHANGED, {"seen": self._last_version})
        self.leases |= {row.id: lease_of(row) for row in rows}
        self._last_change, self._last_version = changes[-1][0], max(c[4] for c in changes)
        require = self._simulation.require
        for _, id_, before, after, _, action, _ in changes:
            self._simulation.note(f"  {id_} {action}: {after}")
            self.transitions[before, after] += 1
            require(action, f"{id_} changed with no entry in the journal.")
            require(before != "ended", f"{id_} changed after it had ended.")
            lease = self.leases[id_]
            if before != after and after in ("ended", "waiting") and action != "lease.force":
                self._simulation.clusters[self.names[lease.cluster_id]].check_freed(lease)
        for problem in self._excesses(now=max(change[-1] or 0 for change in changes)):
            require(False, problem)

    def _excesses(self, now):
        """Use can rise only when a lease starts. What was found running is above the limits."""
        granted = [
            lease
            for lease in self.leases.values()
            if lease.state in ("reserved", "starting", "active")
            and not (lease.gang and lease.gang.is_adopted)
        ]
        for time in sorted({max(now, lease.start) for lease in granted}):
            used = Counter()
            for lease in (lease for lease in granted if lease.start <= time < lease.end):
                for limit, amount in self._limits_on(lease):
                    used[limit] += amount
            for (what, most), amount in used.items():
                if amount > most:
                    yield f"At {time}, leases have {amount:g} of {what}, which allows {most}."

    def _limits_on(self, lease):
        topology = self._topology
        cluster, allocation = self.names[lease.cluster_id], self.names[lease.allocation_id]
        for key, share in lease.placement.shares.items():
            if key not in topology.nodes[cluster]:
                yield (f"the label {key}", 1), 1
                continue
            cpus = dict(share.amounts).get("cpu", 0) / 1000
            yield (f"the node {key} of {cluster}", CPUS), cpus
            yield ("the quota of root", topology.root_max), cpus
            yield (f"the quota of {allocation}", topology.leaf_max[allocation]), cpus
            if most := topology.grants[allocation]:
                yield (f"the grant of {cluster} to {allocation}", most), cpus

    def granted(self, allocation):
        return self._in_ledger(allocation, "kind IN ('deposit', 'transfer')")

    def charged(self, allocation):
        return self._in_ledger(allocation, "kind NOT IN ('deposit', 'transfer')")

    def committed(self, allocation):
        """At least this much is charged or held."""
        held = "SELECT total(price - posted) FROM leases JOIN allocations a ON a.id = allocation_id"
        return self.charged(allocation) + self.query(f"{held} WHERE a.name = ?", allocation)[0][0]

    def _in_ledger(self, allocation, condition):
        query = "SELECT sum(amount) FROM ledger JOIN allocations a ON a.id = allocation_id"
        return self.query(f"{query} WHERE a.name = ? AND {condition}", allocation)[0][0] or 0
