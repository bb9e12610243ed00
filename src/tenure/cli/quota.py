"""`tenure quota`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli import invocation
from tenure.cli.options import DryRun, Reason, argument
from tenure.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from tenure.contract.quota import Quota, QuotaNode
    from tenure.formats.quota.scenario import Answer

app = typer.Typer()

_BAR = 24
_USED, _BORROWED, _UNUSED, _BEYOND = "█", "▒", "░", "·"


@app.command()
def show() -> None:
    """Draw the trees, with what is used, guaranteed and borrowed."""
    from tenure.cli import calls
    from tenure.contract.quota import ShowQuota

    _print(calls.call(ShowQuota))


@app.command("import")
def import_(
    files: Annotated[list[Path], argument("FILE...", "Files that belong together.")],
    dry_run: DryRun = False,
    reason: Reason = None,
) -> None:
    """Read MCAD's QuotaSubtrees, YuniKorn's queues.yaml, or Kueue's ClusterQueues and Cohorts."""
    from tenure.cli import calls
    from tenure.contract.quota import ImportQuota
    from tenure.formats.quota.importing import read_trees

    trees, warnings = read_trees(files)
    quota = calls.call(ImportQuota, trees=trees, dry_run=dry_run, reason=reason)
    quota.warnings[:0] = warnings
    _print(quota)
    if not invocation.wants_json():
        note(f"{'Would import' if dry_run else 'Imported'} {', '.join(trees)}.")


@app.command()
def trim(dry_run: DryRun = False, reason: Reason = None) -> None:
    """Evict preemptable leases that borrow, until every node is within its max."""
    from tenure.cli import calls, output
    from tenure.contract.quota import TrimQuota

    trimmed = calls.call(TrimQuota, dry_run=dry_run, reason=reason)
    did = "Dry run: this would preempt" if dry_run else "Preempted"
    headline = f"{did} {', '.join(trimmed.preempted) or 'nothing'}."
    output.show(trimmed, headline=headline)
    for warning in () if invocation.wants_json() else trimmed.warnings:
        note(f"Warning: {warning}")


@app.command()
def test(file: Annotated[Path, argument("SCENARIO", "Trees and steps, as JSON or YAML.")]) -> None:
    """Play a scenario on trees of its own, with no database."""
    from tenure.formats.places import located
    from tenure.formats.quota.scenario import play, read_scenario

    scenario = read_scenario(file)
    with located(str(file)):
        answers = list(play(scenario))
    failed = sum("failures" in answer for answer in answers)
    if invocation.wants_json():
        print_json({"ok": not failed, "steps": answers})
    else:
        for number, (step, answer) in enumerate(zip(scenario.steps, answers, strict=True), 1):
            say(f"{number:3}  {step!s:24}  {_outcome(answer)}".rstrip())
            for failure in answer.get("failures", ()):
                say(f"     FAILED: {failure}")
        say(f"Steps not as expected: {failed} of {len(answers)}." if failed else "No step failed.")
    if failed:
        raise typer.Exit(1)


def _outcome(answer: "Answer") -> str:
    admitted, parts = answer.get("admitted"), []
    if isinstance(admitted, list):
        parts.append(f"admitted {', '.join(admitted) or 'nothing'}")
    elif admitted is not None:
        parts.append("admitted" if admitted else f"refused ({answer['reason']})")
    if answer.get("preempted"):
        parts.append(f"preempted {', '.join(answer['preempted'])}")
    if "accepted" in answer:
        parts.append("accepted" if answer["accepted"] else f"rejected. {answer.get('message', '')}")
    return "; ".join(parts)


def _print(quota: "Quota") -> None:
    from tenure.cli import output

    if invocation.wants_json():
        output.show(quota)
        return
    if not quota.trees:
        note("This site has no quota trees. Add them to the site file, or use `quota import`.")
        return
    rows: list[output.View] = []
    for tree, root in quota.trees.items():
        scale = dict(_scales(root))
        rows += _rows(root, "" if root.name == tree else f"{tree}/", "", scale)
    output.print_table(rows)
    note(f"{_USED} used  {_BORROWED} borrowed  {_UNUSED} guaranteed and unused")
    for warning in quota.warnings:
        note(f"Warning: {warning}")


def _scales(root: "QuotaNode") -> Iterator[tuple[str, float]]:
    """The types that the tree mentions, each with the amount that fills a bar."""
    nodes = [root]
    for node in nodes:
        nodes += node.children
    for type_ in sorted({type_ for node in nodes for type_ in (*node.max, *node.guaranteed)}):
        yield type_, max(a.get(type_, 0) for n in nodes for a in (n.max, n.guaranteed, n.used))


def _rows(
    node: "QuotaNode", branch: str, trunk: str, scale: dict[str, float]
) -> Iterator[dict[str, object]]:
    from tenure.core.amounts import GIB, unit_of

    label = f"{branch}{node.name}{' (stray)' * node.stray}"
    types = [t for t in scale if t in node.max or node.guaranteed.get(t) or node.used.get(t)]
    for type_ in types or [""]:
        numbers = {
            "used": node.used.get(type_, 0) if type_ else None,
            "guaranteed": node.guaranteed.get(type_),
            "borrowed": node.borrowed.get(type_),
            "max": node.max.get(type_),
        }
        yield {
            "node": label,
            "type": f"{type_} GiB" if unit_of(type_) == GIB else type_,
            **{name: n if n is None else round(n, 3) for name, n in numbers.items()},
            "": _bar(node, type_, scale[type_]) if scale.get(type_) else "",
        }
        label = trunk + "│" * bool(node.children)
    for child in node.children:
        is_last = child is node.children[-1]
        below = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        yield from _rows(child, trunk + below[0], trunk + below[1], scale)


def _bar(node: "QuotaNode", type_: str, full: float) -> str:
    def cells(amount: float) -> int:
        return max(round(_BAR * amount / full), amount > 0)

    used, borrowed = node.used.get(type_, 0), node.borrowed.get(type_, 0)
    bar = _USED * cells(used - borrowed) + _BORROWED * cells(borrowed)
    bar = bar.ljust(cells(node.guaranteed.get(type_, 0)), _UNUSED)
    return bar.ljust(cells(node.max.get(type_, full)), _BEYOND)
