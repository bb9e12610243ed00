"""What Slurm's commands print, as values."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal

from tenure.connectors.slurm.values import Job, Reservation, Tres
from tenure.core import hostlist
from tenure.core.refusal import Unreachable, quoted

# The reason comes last, since it may hold anything.
JOB_FIELDS = (
    *("JobID", "State", "Account", "UserName", "Partition", "QOS", "Reservation", "NodeList"),
    *("StartTime", "EndTime", "TimeLimit", "tres-alloc", "Dependency", "Reason"),
)
# Those that change who has the nodes, or when. Slurm adds others by itself.
_FLAGS = frozenset(
    {
        "MAINT",
        "OVERLAP",
        "IGNORE_JOBS",
        "FLEX",
        "MAGNETIC",
        "ANY_NODES",
        "PURGE_COMP",
        "USER_DELETE",
    }
    | {"HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"}
)
_RESERVATION_KEYS = {"ReservationName", "Nodes", "Users", "Accounts", "Flags"}
_SETTING = re.compile(r"(?<!\S)(\w+)=(\S*)")
_COUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?)([KMGTP]?)")
_TIME_LIMIT = re.compile(r"(?:([0-9]{1,9})-)?(?:([0-9]{1,9}):)?([0-9]{1,9}):[0-9]+")


def rows_of(text: str, width: int) -> list[list[str]]:
    """Only the last field may hold the delimiter. `-M` adds a line that names the cluster."""
    rows = (line.split("|", width - 1) for line in text.splitlines() if line)
    return [row for row in rows if len(row) == width]


def number_of(text: str) -> int | None:
    """None for such as `N/A`."""
    return int(text) if text.isdecimal() and len(text) <= 20 else None


def _time_of(text: str) -> int | None:
    return number_of(text) if len(text) <= 11 else None


def tres_of(text: str) -> Tres:
    tres = {}
    for name, _, value in (item.partition("=") for item in text.split(",")):
        if count := _COUNT.fullmatch(value):
            power = " KMGTP".index(count[2] or " ") - (2 if name == "mem" and count[2] else 0)
            tres[name.lower()] = int(Decimal(count[1]) * Decimal(1024) ** power)
    return tres


def config_of(text: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def with_reservation_names(text: str, names_since: Callable[[int], Mapping[str, str]]) -> str:
    """sacct gives only the id of a reservation that began in the same second as its job.

    That is just when a job that was waiting for a lease begins. The id is the last column.
    """
    header, *rows = (line.split("|") for line in text.splitlines() or [""])
    if not {"Reservation", "Start"}.issubset(header):
        raise Unreachable("sacct did not print the header that it was asked for.")
    name, start = header.index("Reservation"), header.index("Start")
    whole = (row for row in rows if len(row) == len(header) and _time_of(row[start]))
    if unnamed := [row for row in whole if row[-1] not in ("", "0") and not row[name]]:
        names = names_since(min(int(row[start]) for row in unnamed) - 1)
        for row in unnamed:
            row[name] = names.get(row[-1], "")
    return "".join("|".join(row[:-1]) + "\n" for row in (header, *rows))


def _given(text: str) -> str:
    return "" if text in ("(null)", "N/A", "None") else text


def _names(text: str) -> str:
    return ",".join(sorted(_given(text).split(",")))


def _hosts(text: str) -> list[str]:
    return hostlist.expand(text) if _given(text) else []


def reservation_of(line: str) -> Reservation:
    # A comment comes last, and must not pass for settings.
    fields = dict(reversed(_SETTING.findall(line)))
    start, end = (_time_of(fields.get(key, "")) for key in ("StartTime", "EndTime"))
    if start is None or end is None or not fields.keys() >= _RESERVATION_KEYS:
        raise Unreachable(f"scontrol printed a reservation that cannot be read: {quoted(line)}.")
    return Reservation(
        fields["ReservationName"],
        frozenset(_hosts(fields["Nodes"])),
        start,
        end,
        _names(fields["Users"]),
        _names(fields["Accounts"]),
        _FLAGS.intersection(re.split("[,=]", fields["Flags"])),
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
        _time_of(start),
        _time_of(end),
        minutes,
        tres_of(tres),
        _given(dependency),
        _given(reason.removesuffix("|")),
    )
