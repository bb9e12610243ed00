"""A job in a lease's reservation is free for the seconds and nodes that the lease paid for."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from tenure.core.leases.lease import CLEARING_TIME, Lease
from tenure.core.ledger.meter import Line


def uncovered(lines: Iterable[Line], nodes: Collection[str], lease: Lease) -> list[Line]:
    """What is left to charge of a job on these nodes, which is taken to use them evenly."""
    return [part for line in lines for part in _uncovered(line, nodes, lease)]


def _uncovered(line: Line, nodes: Collection[str], lease: Lease) -> Iterator[Line]:
    # Nobody pays for the time that Slurm takes to stop a job once a run of its lease is over.
    holdings = [
        held._replace(end=held.end + CLEARING_TIME) if held.end <= lease.start else held
        for held in lease.past
    ] + [lease.holding._replace(end=lease.end + CLEARING_TIME)]
    edges = {time for held in holdings for time in held[1:] if line.start < time < line.end}
    for start, end in pairwise((line.start, *sorted(edges), line.end)):
        paid = [held.shares for held, since, until in holdings if since <= start < until]
        if nodes:
            unpaid = sum(not any(node in shares for shares in paid) for node in nodes)
            amount = line.amount * unpaid // len(nodes)
        else:
            # The report does not say where it ran.
            amount = 0 if paid else line.amount
        if amount:
            yield line._replace(start=start, end=end, amount=amount)
