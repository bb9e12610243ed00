"""What makes the world agree with the records: each pass observes, compares and acts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tenure.authority import Authority
    from tenure.contract.operation import Operation


def attach(authority: "Authority") -> None:
    """Let the authority carry out the operations that need a back end."""
    authority.back_ends = _carry_out


def _carry_out(authority: "Authority", request: "Operation[Any]", errand: Any) -> Any:
    from tenure.connectors.operations import carry_out

    return carry_out(authority, request, errand)
