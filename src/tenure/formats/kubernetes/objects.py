"""What all objects have, and the selectors that many share."""

from datetime import datetime

from msgspec import Struct

from tenure.core.gangs.selectors import Affinity, Selector, matching


class Fields(Struct, frozen=True, rename="camel", gc=False):
    """Unknown fields are skipped without being decoded."""


class Reference(Fields, frozen=True):
    kind: str
    name: str
    uid: str
    api_version: str = ""
    controller: bool = False


class Metadata(Fields, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[Reference, ...] = ()

    @property
    def controller(self) -> Reference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


class Condition(Fields, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class NodeSelector(Fields, frozen=True):
    node_selector_terms: Affinity | None = None


class LabelSelector(Fields, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: Selector = ()

    @property
    def selector(self) -> Selector:
        return (*matching(self.match_labels), *self.match_expressions)


def seconds(time: datetime | None) -> int:
    return int(time.timestamp()) if time else 0
