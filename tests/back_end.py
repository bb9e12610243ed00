"""Telling the authority what a connector would, with no back end behind it."""

from tenure.authority.leases import confirming
from tenure.authority.records import find
from tenure.store.tables import clusters


class BackEnd:
    def __init__(self, site, cluster="hpc"):
        self._site, self._cluster = site, cluster

    def on_cluster(self, act, *arguments):
        self._site.authority.write(
            lambda tx: act(tx, find(tx, clusters, self._cluster), *arguments)
        )

    def says(self, act, lease, *arguments, **options):
        def decide(tx):
            own = confirming.open_leases(tx, find(tx, clusters, self._cluster).id)
            act(tx, next(found for found in own if found.id == lease.id), *arguments, **options)

        self._site.authority.write(decide)
        return self._site.show(lease)

    def sets_up(self, lease):
        return self.says(confirming.confirm_set_up, lease)

    def clears(self, lease):
        return self.says(confirming.confirm_cleared, lease)

    def sees(self, *uses):
        self.on_cluster(confirming.store_foreign_use, uses)
