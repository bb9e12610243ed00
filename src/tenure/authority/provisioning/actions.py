"""Asking for an operational action, such as a reboot."""

from tenure.authority.handlers import handler
from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.leases.changing import granted_lease
from tenure.authority.leases.reshaping import check_idle
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import reply_for
from tenure.authority.leases.standing import check_holder
from tenure.authority.provisioning.registry import UNREGISTERED, registry_of
from tenure.authority.writing import Writing
from tenure.contract import leases
from tenure.contract import provisioning as contract
from tenure.contract.handler_settings import HandlerSettings
from tenure.core.leases.dependencies import resource_type
from tenure.core.leases.instance import Action
from tenure.core.leases.lease import Lease
from tenure.core.refusal import Refusal
from tenure.store.tables import clusters


@handler
def run_action(tx: Writing, request: contract.RunAction) -> leases.Lease:
    lease, action = granted_lease(tx, request), Action(request.action, request.arguments)
    _check_offered(tx, lease, action.name)
    if not tx.caller.is_admin:
        check_holder(tx, lease)
    if lease.instance.action == action:
        return reply_for(tx, lease)
    check_idle(lease)
    if not lease.instance.may_exist:
        raise Refusal("conflict", f"Lease {lease.id} has not been set up yet.")
    asked = lease.with_instance(action=action, error=None)
    return reply_for(tx, save_lease(tx, asked, "lease.act", {"action": action.name}))


def _check_offered(tx: Writing, lease: Lease, name: str) -> None:
    cluster, type_ = tx.get(clusters, lease.cluster_id), resource_type(lease)
    registry = (
        registry_of(HandlerSettings.parse(cluster.connector)) if runs_handlers(cluster) else {}
    )
    if name not in (offered := registry.get(type_, UNREGISTERED).actions):
        raise Refusal(
            "not_found",
            f"{cluster.name} has no action {name} for a {type_}. "
            f"It has {', '.join(offered) or 'none'}.",
            choices=offered,
        )
