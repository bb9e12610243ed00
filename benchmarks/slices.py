"""Labels and slices: `python -m benchmarks.slices`. Every figure is CPU time, on SQLite."""

import tempfile
from contextlib import contextmanager, suppress
from time import process_time

from tenure.authority import LOCAL, Authority
from tenure.contract.leases import CreateLease
from tenure.contract.site import ApplySite
from tenure.contract.slices import MAX_MACHINES, CreateSlice, ExtendSlice, ReleaseSlice
from tenure.core.placement import Calendar, Graph, Label, Pool, Shape
from tenure.core.placement.shape import Entry
from tenure.core.refusal import Refusal

LABELS_HELD = 2000
FUNCTIONS = [{"pci": f"0000:e2:{n // 8:02x}.{n % 8}", "vlan": 2000 + n} for n in range(127)]
POOLS = [
    {"name": "tags", "type": "vlan", "range": "1-4094"},
    {"name": "subnets", "type": "subnet", "range": "2001:db8::/32"},
    {"name": "addresses", "type": "address", "range": "2001:db9::/64"},
]
WORKERS = {"names": "w[1-64]", "cpus": 8, "devices": [{"type": "nic", "functions": FUNCTIONS}]}
SITE = {
    "clusters": [{"name": "site", "nodes": [WORKERS], "pools": POOLS}],
    "users": ["ana"],
    "projects": [{"name": "p", "pi": "ana", "allocations": [{"name": "a", "members": ["ana"]}]}],
}


@contextmanager
def timed(what, times=1):
    began = process_time()
    yield
    print(f"| {what} | {(process_time() - began) * 1000 / times:,.1f} |")


def labels(pool):
    calendar = Calendar(Graph.of_nodes([], pools=[pool]))
    shape = Shape((Entry.of_label(Label(pool.type, pool.name, "")),))
    for _ in range(LABELS_HELD):
        calendar.hold(calendar.place(shape, 0, 10), 0, 10)
    with timed(f"Choose one {pool.type} of {pool.range}, with {LABELS_HELD:,} held", times=100):
        for _ in range(100):
            calendar.place(shape, 0, 10)


def slice_of(count):
    """Each two machines share a network."""
    names = [f"m{n}" for n in range(count)]
    return CreateSlice(
        duration="1h",
        machines=[{"name": name, "cpus": 4, "components": "nic=1"} for name in names],
        networks=[
            {"name": f"n{n}", "machines": names[n : n + 2], "labels": ["vlan", "subnet"]}
            for n in range(0, count, 2)
        ],
    )


def slices(authority, count):
    size = f"a slice of {count} machines"
    with timed(f"Grant {size}"):
        id_ = authority.call(slice_of(count), LOCAL).id
    with timed(f"Extend {size}"):
        authority.call(ExtendSlice(slice=id_, by="1h"), LOCAL)
    with timed(f"Release {size}"):
        authority.call(ReleaseSlice(slice=id_), LOCAL)


def crowded(authority):
    """Nodes come free one by one, so every opening but the last is a little too small."""
    for minutes in range(1, 65):
        authority.call(CreateLease(cpus=8, duration=f"{minutes}m"), LOCAL)
    what = f"Refuse a slice of {MAX_MACHINES} machines, with its earliest start"
    with timed(what), suppress(Refusal):
        authority.call(slice_of(MAX_MACHINES), LOCAL)


def main():
    print("| Work | ms |\n|---|--:|")
    for entry in POOLS:
        labels(Pool(**entry))
    with tempfile.TemporaryDirectory() as folder:
        Authority.create(location := f"{folder}/site.db")
        with Authority(location) as authority:
            authority.call(ApplySite.parse({"site": SITE}), LOCAL)
            authority.call(slice_of(2).model_copy(update={"dry_run": True}), LOCAL)
            for count in (2, MAX_MACHINES):
                slices(authority, count)
            crowded(authority)


if __name__ == "__main__":
    main()
