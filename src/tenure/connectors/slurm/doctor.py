"""Whether Tenure can reach Slurm and change it, and whether Slurm will enforce what it is told."""

import base64
import getpass
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.imported import AllWishes
from tenure.connectors.slurm.observing import check_cluster_exists
from tenure.connectors.slurm.values import tres_name
from tenure.contract.connectors import Finding, SlurmSettings
from tenure.core.leases.reservations import account_name_for
from tenure.core.refusal import Unreachable

_PROGRAMS = ("sacctmgr", "scontrol", "sacct", "squeue", "sinfo", "sshare", "sreport", "scancel")
_ENFORCE = "Set AccountingStorageEnforce=associations,limits,safe in slurm.conf."
_NO_DECAY = (
    "For limits that hold between passes too, set PriorityType=priority/multifactor, "
    "PriorityDecayHalfLife=0 and PriorityUsageResetPeriod=NONE."
)


class Check(NamedTuple):
    check: str
    result: Literal["ok", "warning", "problem"]
    message: str
    remedy: str | None = None


def diagnose(
    name: str, slurm: Slurm, settings: SlurmSettings, records: Entitlements
) -> list[Finding]:
    return [Finding(cluster=name, **c._asdict()) for c in _checks(slurm, settings, records)]


def unenforced(config: Mapping[str, str]) -> list[str]:
    check = enforcement(config)
    return [f"{check.message} {check.remedy}"] if check.result == "problem" else []


def enforcement(config: Mapping[str, str]) -> Check:
    setting = config.get("AccountingStorageEnforce", "none")
    flags, stated = set(setting.split(",")), f"AccountingStorageEnforce is {setting}"
    if "limits" not in flags:
        what = "no limit or suspension" if "associations" in flags else "no limit or membership"
        return Check("enforcement", "problem", f"{stated}, so {what} holds.", _ENFORCE)
    if "nojobs" in flags:
        return Check("enforcement", "problem", f"{stated}, so no job can be charged.", _ENFORCE)
    if "safe" not in flags:
        harm = "a job that runs out of minutes is killed instead of kept waiting"
        return Check("enforcement", "warning", f"{stated}, so {harm}.", _ENFORCE)
    return Check("enforcement", "ok", f"{stated}.")


def decay(config: Mapping[str, str]) -> Check:
    half_life, reset = config.get("PriorityDecayHalfLife"), config.get("PriorityUsageResetPeriod")
    if config.get("PriorityType") == "priority/basic":
        what = "With priority/basic Slurm counts no past use"
    elif half_life not in (None, "00:00:00"):
        what = f"Slurm forgets use, as PriorityDecayHalfLife is {half_life}"
    elif reset not in (None, "NONE"):
        what = f"Slurm forgets use, as PriorityUsageResetPeriod is {reset}"
    else:
        return Check("decay", "ok", "Slurm's count of use neither decays nor is reset.")
    return Check("decay", "warning", f"{what}. Each pass makes up for that.", _NO_DECAY)


def _checks(slurm: Slurm, settings: SlurmSettings, records: Entitlements) -> Iterator[Check]:
    if missing := [program for program in _PROGRAMS if not shutil.which(program)]:
        remedy = "Install Slurm's client commands where Tenure runs."
        yield Check("commands", "problem", f"Not on PATH: {', '.join(missing)}.", remedy)
        return
    daemon = "slurmdbd"
    try:
        check_cluster_exists(slurm)
        levels = slurm.admin_levels()
        yield Check(daemon, "ok", f"It answers, and has the cluster {slurm.cluster}.")
        daemon = "slurmctld"
        config, nodes = slurm.config(), slurm.nodes()
        yield Check(daemon, "ok", f"It answers, and is Slurm {config.get('SLURM_VERSION')}.")
    except Unreachable as error:
        remedy = f"Check that {daemon} runs, and SLURM_CONF, and the munge key or JWT."
        yield Check(daemon, "problem", str(error), remedy)
        return
    yield _rights(_login(settings), levels, config, settings)
    yield enforcement(config)
    yield decay(config)
    yield _tracked(records, config)
    wishes = AllWishes(records, ())
    for allocation in records.allocations:
        own = wishes.of(allocation, account_name_for(allocation.name))
        for shortcoming in own.shortcomings(records.resource_names):
            yield Check("records", "warning", shortcoming)
    known = {partition for node in nodes.values() for partition in node.partitions}
    if unknown := sorted({r.partition for r in records.resources if r.partition} - known):
        remedy = f"Give each resource one of Slurm's partitions: {', '.join(sorted(known))}."
        yield Check("partitions", "problem", f"Slurm has no {', '.join(unknown)}.", remedy)


def _rights(
    login: str, levels: Mapping[str, str], config: Mapping[str, str], settings: SlurmSettings
) -> Check:
    slurm_user = config.get("SlurmUser", "").partition("(")[0]
    if login in ("root", slurm_user) or levels.get(login) in ("Administrator", "Operator"):
        return Check("rights", "ok", f"{login} may change accounts and reservations.")
    if settings.mode == "observe" and config.get("PrivateData", "none") == "none":
        return Check("rights", "ok", f"{login} may read everything, which is enough to observe.")
    remedy = f"Run `sacctmgr add user {login} account=root adminlevel=Operator`."
    return Check("rights", "problem", f"{login} is no operator or administrator in Slurm.", remedy)


def _tracked(records: Entitlements, config: Mapping[str, str]) -> Check:
    tracked = config.get("AccountingStorageTRES", "").lower().split(",")
    if missing := ",".join(sorted(set(map(tres_name, records.resources)).difference(tracked))):
        message = f"Slurm does not track {missing}, which is so neither limited nor charged."
        return Check("tres", "problem", message, f"Add {missing} to AccountingStorageTRES.")
    return Check("tres", "ok", "Slurm tracks every type that the cluster has a resource for.")


def _login(settings: SlurmSettings) -> str:
    """Whom Slurm takes Tenure for. Slurm has accepted the token by now, so it is well formed."""
    if not (token := os.environ.get(settings.token_env or "SLURM_JWT")):
        return getpass.getuser()
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return str(claims.get("sun") or claims.get("username"))
