"""`tenure lease modify`, `action` and `logs`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.invocation import wants_json
from tenure.cli.lease_views import show_one
from tenure.cli.options import (
    Components,
    Cpus,
    Disk,
    DryRun,
    Gpus,
    Key,
    LeaseId,
    Memory,
    Reason,
    Version,
    argument,
)
from tenure.cli.output import show_list, su, text_of
from tenure.cli.terminal import say
from tenure.contract.provisioning import HandlerRun, ListHandlerRuns, ModifyLease, RunAction
from tenure.core.refusal import invalid, quoted

app = typer.Typer()


@app.command("modify")
def modify_lease(
    lease: LeaseId,
    cpus: Cpus = None,
    memory: Memory = None,
    disk: Disk = None,
    gpus: Gpus = None,
    component: Components = None,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Give each node of a lease a new size, or other devices.

    The sizes are what it is to have: `--gpus 0` removes its GPUs. What is not named stays as it
    is. For more nodes use `grow`, and for fewer, `release`. If the cluster's handler fails,
    the lease keeps its old shape and price.
    """
    after = call(
        ModifyLease,
        lease=lease,
        cpus=cpus,
        memory=memory,
        disk=disk,
        gpus=gpus,
        components=component,
        version=version,
        reason=reason,
        key=key,
        dry_run=dry_run,
    )
    if dry_run:
        show_one(after, f"Dry run: this would be granted, for at most {su(after.price)} in all.")
    elif after.pending:
        show_one(after, f"Lease {after.id} holds both shapes until its handler has answered.")
    else:
        show_one(after, f"Lease {after.id} has those sizes, for {su(after.price)} in all.")


@app.command("action")
def run_action(
    lease: LeaseId,
    action: Annotated[str, argument("ACTION", "One of the cluster's, such as reboot.")],
    arguments: Annotated[list[str] | None, argument("[NAME=VALUE]...", "For the handler.")] = None,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Have a lease's handler carry out an action, such as reboot.

    The cluster's connector names its actions. This returns at once, and `lease logs` shows the run.
    """
    asked = call(
        RunAction,
        lease=lease,
        action=action,
        arguments=dict(map(_named_value, arguments or ())),
        version=version,
        reason=reason,
        key=key,
        dry_run=dry_run,
    )
    done = f"Asked for {action}. `tenure lease logs {asked.id}` shows how it goes."
    show_one(asked, f"Dry run: this would ask for {action}." if dry_run else done)


@app.command("logs")
def show_logs(lease: LeaseId) -> None:
    """Show the latest runs of a lease's handlers, and what they printed."""
    runs = list(each(ListHandlerRuns, lease=lease))
    if wants_json() or not runs:
        show_list(runs, dict, f"No handler has run for lease {lease}.")
    else:
        say("\n\n".join(map(_told, runs)))


def _named_value(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise invalid(f"Write {quoted(word)} as NAME=VALUE.")
    return name, value


def _told(run: HandlerRun) -> str:
    outcome = f"{run.outcome}: {run.error}" if run.error else run.outcome
    printed = [*run.stderr.splitlines(), *run.stdout.splitlines()]
    heading = f"{text_of(run.started)}  {run.operation}, attempt {run.attempt}, {outcome}"
    return "\n  ".join([heading, *printed])
