"""What both of sacctmgr's forms say. Amounts are in Slurm's own units, by the name of the TRES."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tenure.core.refusal import invalid, quoted
from tenure.formats.slurm_nodes import comma_list
from tenure.formats.tres import parse_counts

ROOT = "root"
MAX_DEPTH = 100
MAX_NAME_LENGTH = 128
MAX_QOS = 1000

# Each line with its place.
Lines = Sequence[tuple[str, str]]


class Association(NamedTuple):
    """An account's own has no user. None is what the source does not say."""

    account: str
    user: str = ""
    partition: str = ""
    parent: str | None = None
    description: str | None = None
    at_once: dict[str, int] | None = None  # GrpTRES
    minutes: dict[str, int] | None = None  # GrpTRESMins
    refuses_jobs: bool | None = None  # GrpSubmitJobs=0
    qos: tuple[str, ...] | None = None


class Report(NamedTuple):
    # Slurm's name for the cluster, if the source gives it.
    cluster: str
    # Every account has an association of its own, and each QOS list includes what it inherits.
    associations: list[Association]
    # Whether it begins at the root, as the listing of one user or one account does not.
    is_whole: bool
    warnings: list[str]


def association(account: str, user: str, partition: str, said: Mapping[str, str]) -> Association:
    """`said` has Slurm's fields, by their names in lower case."""
    at_once, minutes, submissions, qos = map(
        said.get, ("grptres", "grptresmins", "grpsubmitjobs", "qos")
    )
    if not account:
        raise invalid("The account is missing.")
    if submissions and not re.fullmatch(r"-1|0|[1-9][0-9]*", submissions):
        raise invalid(f"GrpSubmitJobs is {quoted(submissions)}, where a whole number belongs.")
    if qos and qos.count(",") >= MAX_QOS:
        raise invalid(f"The limit is {MAX_QOS:,} QOS.")
    return Association(
        _name(account).lower(),
        _name(user),
        _name(partition).lower(),
        None if user else _name(said.get("parent", "")).lower() or None,
        None if user else said.get("description"),
        None if at_once is None else parse_counts(at_once),
        None if minutes is None else parse_counts(minutes),
        None if submissions is None else submissions == "0",
        None if qos is None else tuple(map(_name, comma_list(qos.lower()))),
    )


def report_of(cluster: str, read: Iterable[Association], warnings: list[str]) -> Report:
    """Where an association is given twice, the later counts, as it does for `sacctmgr load`."""
    found = {(one.account, one.user, one.partition): one for one in read}
    is_whole = (ROOT, "", "") in found
    for name in [name for one in found.values() for name in (one.account, one.parent) if name]:
        found.setdefault((name, "", ""), Association(name))
    accounts = {one.account: one for one in found.values() if not one.user}
    depths = {name: _depth(name, accounts) for name in accounts}
    for name in sorted(accounts, key=depths.__getitem__):
        accounts[name] = _inheriting(accounts[name], accounts.get(accounts[name].parent or ""))
    users = [_inheriting(one, accounts[one.account]) for one in found.values() if one.user]
    return Report(cluster, [*accounts.values(), *users], is_whole, warnings)


def _name(text: str) -> str:
    if len(text) > MAX_NAME_LENGTH or not text.isprintable() or "'" in text or '"' in text:
        raise invalid(f"{quoted(text)} cannot be a name in Slurm.")
    return text


def _depth(name: str, accounts: Mapping[str, Association]) -> int:
    above = name
    for depth in range(MAX_DEPTH):
        if not (parent := accounts[above].parent):
            return depth
        above = parent
    raise invalid(f"The account {quoted(name)} is beneath itself, or over {MAX_DEPTH} deep.")


def _inheriting(own: Association, above: Association | None) -> Association:
    """A list of nothing but `+name` and `-name` changes the one above; any other replaces it."""
    if own.qos is None:
        return own
    if not own.qos:
        return own._replace(qos=(above and above.qos) or ())
    named = {name.lstrip("+") for name in own.qos if name[0] != "-"}
    if above and above.qos and all(name[0] in "+-" for name in own.qos):
        named.update(above.qos)
    return own._replace(qos=tuple(sorted(named - {name[1:] for name in own.qos if name[0] == "-"})))
