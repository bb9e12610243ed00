"""What Slurm's commands print, as values."""

import re
from decimal import Decimal

from tenure.connectors.slurm.values import Job, Reservation, Tres
from tenure.core import hostlist

# The reason comes last, since it may hold anything.
JOB_FIELDS = (
    *("JobID", "State", "Account", "UserName", "Partition", "QOS", "Reservation", "NodeList"),
    *("StartTime", "EndTime", "TimeLimit", "tres-alloc", "Dependency", "Reason"),
)
_SETTING = re.compile(r"(?<!\S)(\w+)=(\S*)")
_COUNT = re.compile(r"([0-9.]+)([KMGTP]?)")
_TIME_LIMIT = re.compile(r"(?:([0-9]+)-)?(?:([0-9]+):)?([0-9]+):[0-9]+")


def rows_of(text: str, width: int) -> list[list[str]]:
    """Only the last field may hold the delimiter. `-M` adds a line that names the cluster."""
    rows = (line.split("|", width - 1) for line in text.splitlines() if line)
    return [row for row in rows if len(row) == width]


def tres_of(text: str) -> Tres:
    tres = {}
    for name, _, value in (item.partition("=") for item in text.split(",")):
        if count := _COUNT.fullmatch(value):
            power = " KMGTP".index(count[2] or " ") - (2 if name == "mem" and count[2] else 0)
            tres[name.lower()] = int(Decimal(count[1]) * Decimal(1024) ** power)
    return tres


def _given(text: str) -> str:
    return "" if text in ("(null)", "N/A", "None") else text


def _hosts(text: str) -> list[str]:
    return hostlist.expand(text) if _given(text) else []


def reservation_of(line: str) -> Reservation:
    # A comment comes last, and must not pass for settings.
    fields = dict(reversed(_SETTING.findall(line)))
    return Reservation(
        fields["ReservationName"],
        frozenset(_hosts(fields["Nodes"])),
        int(fields["StartTime"]),
        int(fields["EndTime"]),
        _given(fields["Users"]),
        _given(fields["Accounts"]),
    )


def job_of(row: list[str]) -> Job:
    id_, state, account, user, partitions, qos, reservation, nodes, start, end, *rest = row
    time_limit, tres, dependency, reason = rest
    minutes = None
    if limit := _TIME_LIMIT.fullmatch(time_limit):
        days, hours, minutes = (int(part or 0) for part in limit.groups())
        minutes += (days * 24 + hours) * 60
    return Job(
        *(id_, state, account, user, partitions.split(","), _given(qos), _given(reservation)),
        _hosts(nodes),
        int(start) if start.isdigit() else None,
        int(end) if end.isdigit() else None,
        minutes,
        tres_of(tres),
        _given(dependency),
        _given(reason.removesuffix("|")),
    )
