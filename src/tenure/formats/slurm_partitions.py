"""Who may use Slurm's partitions and how they bill, in slurm.conf and `scontrol` alike."""

import re
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import NamedTuple

from tenure.core.amounts import GIB, MIB
from tenure.core.ledger.money import MAX_SU, SU
from tenure.core.refusal import invalid, quoted
from tenure.formats.places import located
from tenure.formats.slurm_nodes import comma_list
from tenure.formats.tres import parse_quantity

CLUSTER_SETTINGS = ("prioritydecayhalflife", "priorityusageresetperiod", "priorityflags")
PARTITION_SETTINGS = (
    *("allowaccounts", "denyaccounts", "allowqos", "denyqos", "allowgroups", "rootonly"),
    "tresbillingweights",
)

_ALL = "all"
_WEIGHT = re.compile(r"([\w/:.@+-]{1,128})=([0-9]{1,12}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})([kmgtp]?)")


class Rule(NamedTuple):
    """Slurm ignores the names that are denied if any are allowed."""

    allowed: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()

    def admits(self, name: str, *inherited: str) -> bool:
        if self.allowed:
            return not {name, *inherited}.isdisjoint(self.allowed)
        return {_ALL, name, *inherited}.isdisjoint(self.denied)


class Partition(NamedTuple):
    accounts: Rule
    qos: Rule
    # The Unix groups to which it is kept, if any.
    groups: tuple[str, ...]
    # Millionths for an hour of a CPU, a GiB or a device, by the name of the TRES.
    weights: dict[str, int]

    @property
    def is_restricted(self) -> bool:
        return any((*self.accounts, *self.qos, self.groups))

    def admits(self, lineage: Collection[str], qos: Collection[str]) -> bool:
        """For an account and those above it. Nothing is known of who is in a Unix group."""
        has_qos = not self.qos.allowed if not qos else any(map(self.qos.admits, qos))
        return not self.groups and self.accounts.admits(*lineage) and has_qos


class Policy(NamedTuple):
    partitions: dict[str, Partition]
    # Whether the count of used minutes decays or is reset.
    forgets_use: bool
    bills_largest: bool


def policy_of(partitions: Mapping[str, Mapping[str, str]], settings: Mapping[str, str]) -> Policy:
    """From the settings of each partition, and those of the cluster."""
    rules = {}
    for name, own in partitions.items():
        with located(f"partition {name}"):
            rules[name] = partition_of({key.lower(): value for key, value in own.items()})
    said = {key.lower(): value.lower() for key, value in settings.items()}
    decays = bool(said.get("prioritydecayhalflife", "7-0").strip("0:-"))
    is_reset = said.get("priorityusageresetperiod", "none") not in ("none", "now")
    return Policy(rules, decays or is_reset, "max_tres" in said.get("priorityflags", ""))


def partition_of(settings: Mapping[str, str]) -> Partition:
    """The keys are in lower case. Without weights, Slurm bills the CPUs."""

    def listed(key: str) -> tuple[str, ...]:
        return tuple(comma_list(settings.get(key, "").lower()))

    def allowed(key: str) -> tuple[str, ...]:
        return () if _ALL in listed(key) else listed(key)

    is_roots = listed("rootonly") in (("yes",), ("true",), ("1",))
    return Partition(
        Rule(allowed("allowaccounts"), listed("denyaccounts")),
        Rule(allowed("allowqos"), listed("denyqos")),
        ("root",) if is_roots else allowed("allowgroups"),
        dict(map(_weight, listed("tresbillingweights"))) or {"cpu": SU},
    )


def _weight(item: str) -> tuple[str, int]:
    """`Mem=0.25G` is a quarter for each GiB, and `Mem=0.25` a quarter for each MiB."""
    if not (match := _WEIGHT.fullmatch(item)):
        raise invalid(f"The weight {quoted(item)} is not like CPU=1.0, Mem=0.25G or GRES/gpu=2.")
    name, number, letter = match.groups()
    unit, bare_unit = (GIB, MIB) if name == "mem" else (1, 1)
    weight = round(Fraction(number) * SU * unit / parse_quantity(f"1{letter}", bare_unit))
    if weight > MAX_SU:
        raise invalid(f"The weight {quoted(item)} is too large.")
    return name, weight
