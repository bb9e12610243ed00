"""A connector's settings, as the rules that a pass goes by."""

from tenure.authority.reading import Reading
from tenure.authority.records import lookup
from tenure.contract.kubernetes import KubernetesSettings, NamespaceSettings
from tenure.core.gangs.rules import Rules, Tenancy
from tenure.store.tables import allocations


def rules_of(tx: Reading, settings: KubernetesSettings) -> Rules:
    def tenancy_of(entry: str | NamespaceSettings) -> Tenancy:
        if isinstance(entry, str):
            entry = NamespaceSettings(allocation=entry)
        found = {name: lookup(tx, allocations, name) for name in (entry.allocation, *entry.also)}
        return Tenancy(
            {name: row.id if row else None for name, row in found.items()}, entry.observe
        )

    return Rules(
        {name: tenancy_of(entry) for name, entry in settings.namespaces.items()},
        settings.scheduler_names,
        settings.protect,
        is_observing=settings.mode == "observe",
    )
