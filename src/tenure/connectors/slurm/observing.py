"""Reading Slurm, in a fixed number of commands that run side by side."""

from concurrent.futures import ThreadPoolExecutor

from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.values import Accounting, Limits, Observation
from tenure.core.refusal import Unreachable


def observe(slurm: Slurm) -> Observation:
    """slurmctld must answer. If slurmdbd does not, the observation says so."""
    with ThreadPoolExecutor(6) as pool:
        accounting = pool.submit(observe_accounting, slurm)
        qos_names = pool.submit(slurm.qos_names)
        config = pool.submit(slurm.config)
        counters, nodes = pool.submit(slurm.counters), pool.submit(slurm.nodes)
        reservations = pool.submit(slurm.reservations)
        # After the counters, so that every job which they count as running is listed.
        counters.exception()
        jobs = pool.submit(slurm.jobs)
    try:
        stored, known_qos, outage = accounting.result(), qos_names.result(), None
    except Unreachable as error:
        if any(asked.exception() for asked in (config, counters, nodes, reservations, jobs)):
            raise
        stored = Accounting(dict.fromkeys(counters.result(), Limits()), {}, {}, {})
        known_qos, outage = frozenset(), str(error)
    return Observation(
        stored,
        config.result(),
        known_qos,
        counters.result(),
        nodes.result(),
        reservations.result(),
        jobs.result(),
        outage,
    )


def observe_accounting(slurm: Slurm) -> Accounting:
    with ThreadPoolExecutor(3) as pool:
        associations = pool.submit(slurm.associations)
        descriptions, defaults = (
            pool.submit(slurm.descriptions),
            pool.submit(slurm.default_accounts),
        )
    if associations.exception():
        check_cluster_exists(slurm)
    limits, parents = associations.result()
    if "root" not in descriptions.result() or not defaults.result():
        raise Unreachable("sacctmgr showed no root account, or no user with a default account.")
    without_default = {key.user: "" for key in limits if key.user}
    return Accounting(limits, parents, descriptions.result(), without_default | defaults.result())


def check_cluster_exists(slurm: Slurm) -> None:
    if (names := slurm.clusters()) and slurm.cluster not in names:
        raise Unreachable(
            f"Slurm has no cluster {slurm.cluster}, only {', '.join(names)}. "
            "Give its name as the connector's `cluster`."
        )
