"""What PIs ask for, and what was decided."""

from sqlalchemy import Index, Table

from tenure.store.tables.columns import document, identity, metadata, number, reference, term, text
from tenure.store.tables.custos import as_sent, hidden

requests = Table(
    "requests",
    metadata,
    *identity(),
    text("kind"),
    text("state"),
    reference("project_id", "projects", index=True),
    # Null until a request for a new allocation is approved.
    reference("allocation_id", "allocations", null=True, index=True),
    number("created"),
    # Names are kept beside ids, since a request outlives the people in it.
    text("requester_id", null=True, index=True),
    text("requester"),
    text("reason", null=True),
    # For the kind `more`, what is to be added; otherwise the whole budget.
    number("service_units", null=True),
    *term(),
    text("status", null=True),
    text("allocation_name", null=True),
    text("title", null=True),
    document("resource_ids"),
    # For the kind `lease`: the fields that will ask for it, and what approval gave.
    document("lease", null=True),
    text("lease_id", null=True),
    number("decided", null=True),
    text("decider_id", null=True),
    text("decider", null=True),
    text("decision_reason", null=True),
    number("approved_service_units", null=True),
    number("approved_end", null=True),
    # The allocation's whole budget, just after approval.
    number("approved_total", null=True),
    as_sent(),
    hidden(),
    Index(None, "state", "serial"),
)

request_events = Table(
    "request_events",
    metadata,
    *identity(),
    reference("request_id", "requests", index=True),
    number("at"),
    text("type"),
    text("description", null=True),
    hidden(),
)
