"""Invariants of the records, checked after each commit with arithmetic of their own."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import bindparam

from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases
from tests.simulation.topology import CPUS

SU = 1_000_000
_CHANGED = leases.select().where(leases.c.version > bindparam("seen"))
_CHANGES = """
SELECT c.rowid, c.*, j.action, j.at FROM lease_changes c
LEFT JOIN journal j ON j.seq = c.version AND j.lease_id = c.lease WHERE c.rowid > ? ORDER BY c.rowid
"""
_UNBALANCED = """
SELECT allocation_id FROM balances b
WHERE granted + charged != (SELECT total(amount) FROM ledger WHERE allocation_id = b.allocation_id)
OR held_by_jobs != (SELECT total(held) FROM jobs WHERE allocation_id = b.allocation_id)
"""
_UNSETTLED = """
SELECT 1 FROM leases WHERE id = ?
AND price != (SELECT total(amount) FROM ledger WHERE lease_id = leases.id AND kind = 'charge')
"""
_WITHDRAWN = """
SELECT allocation_id FROM ledger WHERE rowid > ? AND amount < 0 AND kind IN ('deposit', 'transfer')
"""
# A window's id has the number of its journal entry.
_WINDOWS = """
SELECT id, nodes FROM maintenance
WHERE cluster_id = ? AND start < ? AND "end" > ? AND cast(substr(id, 2) AS INTEGER) < ?
"""
_PLACING = ("lease.create", "lease.admit")
_GIVING = (*_PLACING, "lease.extend", "lease.grow")


class _Change(NamedTuple):
    number: int
    lease: str
    before: str | None
    after: str
    version: int
    # Whether its user and its allocation were both active at that moment.
    may_lease: bool
    action: str | None
    at: int | None


class Auditor:
    def __init__(self, simulation):
        self._simulation, self._topology = simulation, simulation.topology
        self._connection = simulation.store.database.engine.connect()
        self._last_change = self._last_version = self._last_entry = 0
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
        changes = [_Change(*row) for row in self.query(_CHANGES, self._last_change)]
        prices = {c.lease: self.leases[c.lease].price for c in changes if c.lease in self.leases}
        if changes:
            rows = self._connection.execute(_CHANGED, {"seen": self._last_version})
            self.leases |= {row.id: lease_of(row) for row in rows}
            self._last_change = changes[-1].number
            self._last_version = max(change.version for change in changes)
        for change in changes:
            self._check_change(change, self.leases[change.lease])
        excesses = self._excesses(max(c.at or 0 for c in changes)) if changes else ()
        for problem in (*excesses, *self._money_problems(changes, prices)):
            self._simulation.require(False, problem)

    def _check_change(self, change, lease):
        _, id_, before, after, version, may_lease, action, _ = change
        require = self._simulation.require
        self._simulation.note(f"  {id_} {action}: {after}")
        self.transitions[before, after] += 1
        require(action, f"{id_} changed with no entry in the journal.")
        require(before != "ended", f"{id_} changed after it had ended.")
        if before != after and after in ("ended", "waiting") and action != "lease.force":
            self._simulation.clusters[self.names[lease.cluster_id]].check_freed(lease)
        if after == "ended":
            require(not self.query(_UNSETTLED, id_), f"{id_} has ended, and is not settled.")
        if lease.gang:
            return
        require(action != "lease.preempt" or lease.policy.is_preemptable, f"{id_} was evicted.")
        require(action not in _GIVING or may_lease, f"{id_} was granted to no active member.")
        if action in _PLACING and lease.start < lease.end:
            for window, node in self.query(
                _WINDOWS, lease.cluster_id, lease.end, lease.start, version
            ):
                require(node not in lease.placement.nodes, f"{id_} was given {node} in {window}.")

    def _money_problems(self, changes, prices):
        """Only jobs and pods, which are charged after the fact, may take a budget below zero."""
        for (id_,) in self.query(_UNBALANCED):
            yield f"The balance of {id_} is not the sum of its entries."
        changed = [(change.action, self.leases[change.lease]) for change in changes]
        spenders = {id_ for (id_,) in self.query(_WITHDRAWN, self._last_entry)} | {
            lease.allocation_id
            for action, lease in changed
            if action in _GIVING and lease.price > prices.get(lease.id, 0)
        }
        usage = "SELECT 1 FROM ledger WHERE rowid > ? AND kind = 'charge' AND lease_id IS NULL"
        is_mixed = self.query(usage, self._last_entry) or any(lease.gang for _, lease in changed)
        self._last_entry = self.query("SELECT max(rowid) FROM ledger")[0][0]
        for name in () if is_mixed else sorted(map(self.names.get, spenders)):
            if (over := self.committed(name) - self.granted(name)) > 0:
                yield f"{name} is {over / SU} SU over budget."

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
            if not lease.policy.is_preemptable:
                others = sum(topology.guaranteed.values()) - topology.guaranteed[allocation]
                yield (f"what {allocation} need not give back", topology.root_max - others), cpus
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

    def owed_by_pods(self, allocation, now):
        """What they have used since their leases last changed, which is not yet posted."""
        own = (x for x in self.leases.values() if self.names[x.allocation_id] == allocation)
        return sum(x.accrued(now) - x.posted for x in own if x.gang)

    def _in_ledger(self, allocation, condition):
        query = "SELECT sum(amount) FROM ledger JOIN allocations a ON a.id = allocation_id"
        return self.query(f"{query} WHERE a.name = ? AND {condition}", allocation)[0][0] or 0
