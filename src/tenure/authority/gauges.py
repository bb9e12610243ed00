"""The few numbers that tell a monitor how the site stands."""

from typing import NamedTuple

from sqlalchemy import func, select

from tenure.authority.access import Credentials, identify
from tenure.authority.connectors.asking import show_status
from tenure.authority.reading import Reading
from tenure.contract.connectors import ConnectorStatus, ShowStatus
from tenure.core.leases.states import State
from tenure.store.tables import leases

_OPEN_LEASES = select(leases.c.state, func.count()).filter_by(open=True).group_by(leases.c.state)


class Gauges(NamedTuple):
    open_leases: dict[str, int]
    connectors: list[ConnectorStatus]


def read_gauges(tx: Reading, credentials: Credentials) -> Gauges:
    """For anyone signed in, so that a monitor needs no token that could do harm."""
    identify(tx, credentials)
    counts = {state.value: 0 for state in State if state is not State.ENDED}
    counts.update(tx.execute(_OPEN_LEASES).all())
    return Gauges(counts, show_status(tx, ShowStatus()).connectors)
