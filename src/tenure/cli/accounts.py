"""`tenure account`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.options import OnlyCluster, argument, flag, option
from tenure.cli.output import show, show_list, show_removed, su
from tenure.contract.usage import ListAccounts, ListUnknownAccounts, MapAccount, UnmapAccount
from tenure.core.wording import counted

app = typer.Typer()

ClusterName = Annotated[str, argument("CLUSTER")]
AccountName = Annotated[str, argument("ACCOUNT", "Its name in Slurm.")]


@app.command("map")
def map_account(
    cluster: ClusterName,
    account: AccountName,
    allocation: Annotated[str, option("NAME", "The allocation that pays.")],
) -> None:
    """Charge an account's jobs to an allocation: those that wait, and those to come.

    On a cluster that Tenure manages, this also hands the account over; see `slurm plan`.
    """
    mapped = call(MapAccount, cluster=cluster, account=account, allocation=allocation)
    while mapped.waiting:
        more = call(MapAccount, cluster=cluster, account=account, allocation=allocation)
        sums = {"jobs": mapped.jobs + more.jobs, "charged": mapped.charged + more.charged}
        mapped = more.model_copy(update=sums)
    headline = f"{mapped.allocation} pays for the account {mapped.account} on {mapped.cluster}."
    if mapped.jobs:
        headline += f" Charged {su(mapped.charged)} for {counted(mapped.jobs, 'job')} that waited."
    show(mapped, headline=headline)


@app.command("unmap")
def unmap_account(cluster: ClusterName, account: AccountName) -> None:
    """Forget a mapping. Jobs that are recorded keep their allocation."""
    removed = call(UnmapAccount, cluster=cluster, account=account)
    show_removed(removed, f"the mapping of {removed.removed} on {cluster}")


@app.command("list")
def list_accounts(
    cluster: OnlyCluster = None,
    unknown: Annotated[bool, flag("--unknown", "Those whose jobs wait to be charged.")] = False,
) -> None:
    """List the accounts that are mapped, or those that need to be."""
    if unknown:
        show_list(each(ListUnknownAccounts, cluster=cluster), dict, "No job waits for an account.")
    else:
        none = "No account is mapped: each is paid for by the allocation of its name."
        show_list(each(ListAccounts, cluster=cluster), dict, none)
