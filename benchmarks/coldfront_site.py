"""Fills a ColdFront database as `benchmarks.portal` fills Tenure's, and prints a session's key.

It runs in ColdFront's own environment. Usage: python coldfront_site.py PROJECTS MEMBERS
"""

import sys
from datetime import UTC, datetime, timedelta

import django
from django.apps import apps
from django.test import Client


def model(name):
    return apps.get_model(name).objects


def insert(name, rows, **common):
    return model(name).bulk_create([apps.get_model(name)(**row, **common) for row in rows])


def active(name):
    return model(name).get(name="Active")


def fill(count, members):
    users = insert("auth.User", [{"username": f"user{n}"} for n in range(count * members)])
    teams = [users[first : first + members] for first in range(0, len(users), members)]
    projects = insert(
        "project.Project",
        [{"title": f"Project {n}", "pi": team[0]} for n, team in enumerate(teams)],
        status=active("project.ProjectStatusChoice"),
    )
    today = datetime.now(UTC).date()
    allocations = insert(
        "allocation.Allocation",
        [{"project": project} for project in projects],
        status=active("allocation.AllocationStatusChoice"),
        start_date=today,
        end_date=today + timedelta(days=365),
    )
    cluster = model("resource.ResourceType").get(name="Cluster")
    model("resource.Resource").create(name="hpc", resource_type=cluster).allocation_set.set(
        allocations
    )
    budget = model("allocation.AllocationAttributeType").get(name="Core Usage (Hours)")
    insert(
        "allocation.AllocationAttribute",
        [{"allocation": allocation} for allocation in allocations],
        allocation_attribute_type=budget,
        value="100000",
    )
    insert(
        "project.ProjectUser",
        [{"project": p, "user": u} for p, team in zip(projects, teams, strict=True) for u in team],
        role=model("project.ProjectUserRoleChoice").get(name="User"),
        status=active("project.ProjectUserStatusChoice"),
    )
    insert(
        "allocation.AllocationUser",
        [
            {"allocation": allocation, "user": user}
            for allocation, team in zip(allocations, teams, strict=True)
            for user in team
        ],
        status=active("allocation.AllocationUserStatusChoice"),
    )


if __name__ == "__main__":
    django.setup()
    fill(*map(int, sys.argv[1:]))
    client = Client()
    client.force_login(model("auth.User").create_superuser("admin"))
    print(client.cookies["sessionid"].value)
