"""Taking hardware out of use: for maintenance, because it is down, or in quarantine."""

from starlette.responses import Response

from tenure.contract.clusters import HardwareChange, ListClusters, MarkDown, MarkUp
from tenure.contract.maintenance import (
    AddMaintenance,
    ListMaintenance,
    MaintenanceChange,
    RemoveMaintenance,
)
from tenure.contract.operation import MAX_PAGE
from tenure.contract.provisioning import LiftQuarantine, ListQuarantine
from tenure.web.page import page
from tenure.web.visit import Visit


@page("/admin/maintenance", "hardware")
def maintenance(visit: Visit) -> Response:
    return visit.show(
        "admin/maintenance.html",
        windows=visit.rows(ListMaintenance),
        clusters=visit.ask(ListClusters, limit=MAX_PAGE).items,
    )


@maintenance.action("The maintenance is booked.", previews=True)
def add_maintenance(visit: Visit) -> MaintenanceChange:
    return visit.submit(AddMaintenance, "cluster", "nodes", "start", "duration", "reason")


@maintenance.action("The nodes are open again.")
def remove_maintenance(visit: Visit) -> None:
    visit.submit(RemoveMaintenance, "window")


@page("/admin/nodes", "hardware")
def nodes(visit: Visit) -> Response:
    return visit.show("admin/nodes.html", clusters=visit.rows(ListClusters))


@nodes.action("The nodes are out of service.", previews=True)
def mark_down(visit: Visit) -> HardwareChange:
    return visit.submit(MarkDown, "cluster", "nodes", "reason", "force")


@nodes.action("The nodes are back in service.", previews=True)
def mark_up(visit: Visit) -> HardwareChange:
    return visit.submit(MarkUp, "cluster", "nodes", "reason")


@page("/admin/quarantine", "hardware")
def quarantine(visit: Visit) -> Response:
    return visit.show("admin/quarantine.html", quarantined=visit.rows(ListQuarantine))


@quarantine.action("The quarantine is lifted.")
def lift_quarantine(visit: Visit) -> None:
    visit.submit(LiftQuarantine, "lease")
