"""A lease as Slurm and its users know it."""

import re
import shlex

from tenure.core.leases.lease import Lease
from tenure.core.placement import Graph
from tenure.core.times import MINUTE

_NAME = re.compile(r"tenure-L([0-9]{1,18})")
_WINDOW = re.compile(r"tenure-M([0-9]{1,18})(?:-users|-accounts)?")
_LONGEST_ACCOUNT = 56


def account_name_for(allocation: str) -> str:
    """Slurm stores any name, but lowers its case and reads commas and brackets as lists."""
    name = re.sub(r"[^a-z0-9_-]", "-", allocation.lower())[:_LONGEST_ACCOUNT]
    return name if name[0].isalpha() and name != "root" else f"a-{name}"


def partition_of(graph: Graph, node: str) -> str | None:
    """One that has the node: the default, if that does."""
    number = graph.layout.by_key[node]
    having = [name for name in graph.partitions if graph.partition_set(name) >> number & 1]
    return (
        graph.default_partition if graph.default_partition in having else min(having, default=None)
    )


def reservation_name(lease: Lease) -> str:
    """From the serial, since an id that a caller chose may be any text."""
    return f"tenure-L{lease.serial}"


def serial_of_reservation(name: str) -> int | None:
    """None if the reservation is not a lease's."""
    return int(match[1]) if (match := _NAME.fullmatch(name)) else None


def serial_of_window(name: str) -> int | None:
    """None if the reservation is not a maintenance window's."""
    return int(match[1]) if (match := _WINDOW.fullmatch(name)) else None


def sbatch_line(lease: Lease, account: str, qos: str | None, now: int) -> str:
    """For a job that may take what is left of its term."""
    hours, minutes = divmod(max(1, (lease.end - max(now, lease.start)) // MINUTE), 60)
    options = {
        "reservation": reservation_name(lease),
        "account": account,
        "partition": lease.partition or lease.job_partition,
        "qos": qos,
        "time": f"{hours}:{minutes:02}:00",
    }
    return shlex.join(["sbatch", *(f"--{key}={value}" for key, value in options.items() if value)])
