"""`tenure booking`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change
from tenure.cli.options import Clear, Reason, argument, clear_option, flag, option
from tenure.cli.output import View, show
from tenure.cli.terminal import note
from tenure.contract.booking import Booking, ChangeBooking, ShowBooking
from tenure.contract.connectors import ShowStatus
from tenure.core.refusal import invalid, quoted

app = typer.Typer()

Cluster = Annotated[str, argument("CLUSTER")]
_RULES = (
    *("partitions", "notice", "horizon", "length", "leases-per-user", "share"),
    *("approval-above", "restricted-partitions"),
)


@app.command("show")
def show_booking(cluster: Cluster) -> None:
    """Show a cluster's rules for booking."""
    show(call(ShowBooking, cluster=cluster), _fields)


@app.command("change")
def change_booking(
    cluster: Cluster,
    open: Annotated[bool | None, flag("--open/--closed", "Whether anyone may lease.")] = None,
    partitions: Annotated[str | None, option("A,B", "Only these may be booked.")] = None,
    notice: Annotated[str | None, option("DURATION", "How long ahead one must ask.")] = None,
    horizon: Annotated[str | None, option("DURATION", "How far ahead a lease may end.")] = None,
    length: Annotated[str | None, option("DURATION", "The longest term.")] = None,
    leases_per_user: Annotated[int | None, option("N", "How many one user may have open.")] = None,
    share: Annotated[int | None, option("PERCENT", "Of the nodes, booked at once.")] = None,
    approval_above: Annotated[
        list[str] | None, option("TYPE=N", "Such as nodes=4. More needs approval; repeatable.")
    ] = None,
    restricted_partitions: Annotated[
        str | None, option("A,B", "A lease in these needs a grant there.")
    ] = None,
    clear: Annotated[Clear, clear_option(*_RULES, metavar="RULE")] = None,
    reason: Reason = None,
) -> None:
    """Change a cluster's rules for booking.

    A rule that is not named stays as it is, and --clear removes one. Leases already granted are
    kept. Administrators are bound too, unless they add --beyond-policy to `lease create`.
    """
    booking = change(
        ChangeBooking,
        clear,
        cluster=cluster,
        open=open,
        partitions=partitions and partitions.split(","),
        notice=notice,
        horizon=horizon,
        length=length,
        leases_per_user=leases_per_user,
        share=share,
        approval_above=dict(map(_size, approval_above)) if approval_above else None,
        restricted_partitions=restricted_partitions and restricted_partitions.split(","),
        reason=reason,
    )
    show(booking, _fields, f"Changed the booking rules of {booking.cluster}.")
    if open and _is_observed(booking.cluster):
        note(
            f"Warning: the connector of {booking.cluster} only observes, so a lease there is "
            "charged, but nothing keeps its nodes free."
        )


def _is_observed(cluster: str) -> bool:
    return any(s.cluster == cluster and s.mode == "observe" for s in call(ShowStatus).connectors)


def _size(text: str) -> tuple[str, str]:
    type_, _, size = text.partition("=")
    if not type_ or not size:
        raise invalid(f"--approval-above: Write {quoted(text)} as TYPE=N, such as nodes=4.")
    return type_, size


def _fields(booking: Booking) -> View:
    return {
        "cluster": booking.cluster,
        "booking": "open" if booking.open else "closed",
        "partitions": booking.partitions,
        "restricted": booking.restricted_partitions,
        "notice": booking.notice,
        "horizon": booking.horizon,
        "length": booking.length,
        "leases per user": booking.leases_per_user,
        "share": None if booking.share is None else f"{booking.share}% of the nodes",
        "approval above": [f"{n} {type_}" for type_, n in (booking.approval_above or {}).items()],
    }
