"""What administrators watch: quota, connectors and the journal."""

from collections.abc import Iterator

from starlette.responses import Response

from tenure.contract.connectors import ApplySlurm, CompareUsage, Diagnose, PlanSlurm, ShowStatus
from tenure.contract.quota import QuotaNode, ShowQuota
from tenure.contract.site import ListJournal
from tenure.core.refusal import Refusal, quoted
from tenure.web.page import page
from tenure.web.visit import Visit

_QUOTA_ROWS = 100
# The least difference that shows, in seconds: a hundredth of an hour.
_SHOWN = 36


@page("/admin/quota", "quota")
def quota(visit: Visit) -> Response:
    found = visit.ask(ShowQuota)
    tree = visit.typed("tree") or next(iter(found.trees), "")
    nodes = list(_walk(found.trees[tree])) if tree in found.trees else []
    limited = {type_ for _, node in nodes for type_ in (*node.guaranteed, *node.max)}
    types = sorted(limited, key=lambda type_: (type_ != "gpu", type_))
    return visit.show(
        "admin/quota.html",
        quota=found,
        tree=tree,
        types=types,
        type=visit.typed("type") or next(iter(types), ""),
        nodes=visit.rows_of(nodes, _QUOTA_ROWS),
    )


@page("/admin/connectors", "connectors")
def connectors(visit: Visit) -> Response:
    status = visit.ask(ShowStatus)
    rows = visit.rows_of(status.connectors)
    return visit.show("admin/connectors.html", connectors=rows, mail=status.mail)


@page("/admin/connectors/{cluster}", "connectors")
def connector(visit: Visit) -> Response:
    statuses = {status.cluster: status for status in visit.ask(ShowStatus).connectors}
    if not (status := statuses.get(visit.path["cluster"])):
        raise Refusal("not_found", f"{quoted(visit.path['cluster'])} has no connector.")
    plan = visit.try_to_ask(PlanSlurm, **visit.path) if status.kind == "slurm" else None
    # What takes access away is read first.
    changes = sorted(plan.changes if plan else [], key=lambda change: change.action != "remove")
    return visit.show(
        "admin/connector.html",
        connector=status,
        plan=plan,
        changes=visit.rows_of(changes),
        diagnosis=visit.try_to_ask(Diagnose, **visit.path),
    )


@connector.action("The pass is done. The plan below was read back from the cluster afterwards.")
def apply_plan(visit: Visit) -> None:
    if not visit.ask(ApplySlurm, "force", **visit.path).ok:
        raise Refusal("conflict", "The pass left something undone. The reasons are below.")


@page("/admin/connectors/{cluster}/usage", "connectors")
def comparison(visit: Visit) -> Response:
    found = visit.try_to_ask(CompareUsage, "type", "start", "end", **visit.path)
    accounts = found.accounts if found else []
    return visit.show(
        "admin/comparison.html",
        comparison=found,
        accounts=visit.rows_of(accounts),
        differing=sum(abs(row.tenure_seconds - row.slurm_seconds) >= _SHOWN for row in accounts),
    )


@page("/admin/journal", "journal")
def journal(visit: Visit) -> Response:
    filters = ("start", "end", "action", "actor", "project", "allocation", "cluster", "lease")
    entries = visit.rows(ListJournal, *filters, order="newest")
    return visit.show("admin/journal.html", entries=entries)


def _walk(
    node: QuotaNode, above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], QuotaNode]]:
    yield above, node
    for child in node.children:
        yield from _walk(child, (*above, node.name))
