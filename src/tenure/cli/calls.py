"""Carrying operations out, alike on a database and against a server."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from tenure.cli import invocation, state
from tenure.contract.keys import parse_key
from tenure.contract.operation import Endpoint, Listing, Operation, R
from tenure.contract.users import Identity, WhoAmI
from tenure.core.refusal import invalid

if TYPE_CHECKING:
    from tenure.authority import Authority

AnyOperation = TypeVar("AnyOperation", bound=Operation[Any])


def call(kind: type[Operation[R]], /, *, key: str | None = None, **fields: object) -> R:
    """Carry the operation out. A field that is None was not given on the command line."""
    operation = _build(kind, fields)
    return endpoint().call(operation, None if key is None else parse_key(key))


def change(kind: type[Operation[R]], clear: Iterable[str] | None = None, /, **fields: object) -> R:
    """Like `call`, where `clear` names the options whose values are to be removed."""
    cleared = {option.replace("-", "_"): option for option in clear or ()}
    for name, option in cleared.items():
        if fields.get(name) is not None:
            raise invalid(f"Give --{option} or --clear {option}, not both.")
    operation = _build(kind, fields, cleared)
    if operation.model_fields_set <= {"reason", *kind.route.path_fields}:
        raise invalid("Say what to change. --help lists the options.")
    return endpoint().call(operation)


def each(kind: type[Listing[R]], /, **fields: object) -> Iterator[R]:
    listing = _build(kind, fields)
    return endpoint().each(listing)


@invocation.once
def endpoint() -> Endpoint:
    target = state.target()
    if isinstance(target, state.Database):
        from tenure.authority import LOCAL

        return open_authority(target).endpoint(LOCAL)
    # Else httpx loads a command line of its own, with Rich and Pygments, and ours starts slowly.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from tenure.client import Client
    from tenure.client.munge import Munge

    return invocation.keep_open(Client(target.url, target.token or Munge(target.munge_socket)))


@invocation.once
def identity() -> Identity:
    return call(WhoAmI)


def open_authority(database: state.Database) -> "Authority":
    from tenure import connectors
    from tenure.authority import Authority

    authority = invocation.keep_open(Authority(database.location))
    connectors.attach(authority)
    return authority


def _build(
    kind: type[AnyOperation], fields: dict[str, object], cleared: Iterable[str] = ()
) -> AnyOperation:
    given = {name: value for name, value in fields.items() if value is not None}
    return kind.parse(given | dict.fromkeys(cleared))
