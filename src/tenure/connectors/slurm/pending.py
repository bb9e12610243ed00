"""A user's pending jobs, each with its reasons."""

from tenure.authority import Authority
from tenure.authority.pending import Whereabouts
from tenure.connectors.slurm import why
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.observing import observe
from tenure.connectors.slurm.values import Job
from tenure.contract.connectors import SlurmSettings
from tenure.contract.pending import MAX_EXPLAINED, PendingJobs
from tenure.core.refusal import Unreachable


def explain_pending(authority: Authority, whereabouts: Whereabouts) -> PendingJobs:
    found = PendingJobs(jobs=[], more=0, errors=[])
    for cluster, login in whereabouts.logins:
        settings = SlurmSettings.parse(cluster.connector)
        slurm = Slurm(settings.cluster or cluster.name, settings.token_env)
        try:
            # Most people have none, and for them nothing else is read.
            if jobs := _pending(slurm, login):
                seen, first = observe(slurm), jobs[:MAX_EXPLAINED]
                caller = whereabouts.caller
                found.jobs += [why.explanation(authority, cluster, j, seen, caller) for j in first]
                found.more += len(jobs) - len(first)
        except Unreachable as error:
            found.errors.append(f"{cluster.name}: {error}")
    return found


def _pending(slurm: Slurm, login: str) -> list[Job]:
    # Some releases ignore a login that the system does not know, and list everyone's.
    return [job for job in slurm.jobs("--states=PENDING", f"--user={login}") if job.user == login]
