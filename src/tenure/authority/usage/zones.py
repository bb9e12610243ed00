"""A run is known by its Submit, which moves if the same local time is read in another zone."""

from collections.abc import Iterable
from datetime import tzinfo

from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.formats.times import parse_zone
from tenure.store.tables import clusters
from tenure.store.tables.usage import jobs


def remember_zones(tx: Writing, changing: Iterable[Record]) -> None:
    """Call it just before the time zone of these clusters changes. The caller journals."""
    for cluster in changing:
        if tx.execute(jobs.select().filter_by(cluster_id=cluster.id).limit(1)).first():
            former = {*(cluster.former_timezones or ()), cluster.timezone or tx.site.timezone}
            tx.change(clusters, cluster, {"former_timezones": sorted(former)})


def zones_of(tx: Reading, cluster_id: str) -> tuple[tzinfo, list[tzinfo]]:
    """The present one, and the former ones."""
    cluster = tx.get(clusters, cluster_id)
    present = parse_zone(cluster.timezone or tx.site.timezone)
    return present, list(map(parse_zone, cluster.former_timezones or ()))
