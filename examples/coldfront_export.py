"""Write ColdFront's Slurm accounts as CSV for `tenure project import`. It changes nothing.

On the ColdFront server: coldfront shell -c "exec(open('coldfront_export.py').read(), {})"
"""

import csv
import os
from collections import defaultdict
from pathlib import Path

from coldfront.core.allocation.models import Allocation

# Names of allocation attributes. One unit of the budget is taken to be one SU.
ACCOUNT, BUDGET = "slurm_account_name", "Core Usage (Hours)"
COLUMNS = [
    *("Account", "Project", "Title", "PI", "PI email", "PI name", "Managers"),
    *("Start", "End", "Budget", "Member", "Member email", "Member name"),
]


def details(user):
    return [user.username, user.email, user.get_full_name()]


def rows_of(account, allocations):
    """An account with several allocations gets their whole span, and the sum of their budgets."""
    starts = [each.start_date for each in allocations]
    ends = [each.end_date for each in allocations]
    budgets = [b for each in allocations if (b := each.get_attribute(BUDGET)) is not None]
    term = [min(starts) if all(starts) else None, max(ends) if all(ends) else None]
    for project in dict.fromkeys(each.project for each in allocations):
        managers = project.projectuser_set.filter(role__name="Manager", status__name="Active")
        yield [
            *(account, project.project_code or f"project{project.pk}", project.title[:250]),
            *details(project.pi),
            " ".join(manager.user.username for manager in managers.exclude(user=project.pi)),
            *term,
            sum(budgets) if budgets else None,
        ]
    members = (each.allocationuser_set.filter(status__name="Active") for each in allocations)
    for user in dict.fromkeys(member.user for own in members for member in own):
        yield [account, *[None] * 9, *details(user)]


allocations = Allocation.objects.filter(
    status__name__in=("Active", "Renewal Requested"),
    allocationattribute__allocation_attribute_type__name=ACCOUNT,
)
if resource := os.environ.get("RESOURCE"):
    allocations = allocations.filter(resources__name=resource)
by_account = defaultdict(list)
for allocation in allocations.distinct().order_by("pk"):
    by_account[allocation.get_attribute(ACCOUNT)].append(allocation)
with Path("projects.csv").open("w", encoding="utf-8", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for account, own in by_account.items():
        writer.writerows(rows_of(account, own))
