"""Closing the month: jobs that nobody pays for yet, and refunds."""

from starlette.responses import Response

from tenure.contract.clusters import ListClusters
from tenure.contract.money import Refunded, RefundJobs
from tenure.contract.operation import MAX_PAGE
from tenure.contract.reports import Balance, ShowBalance
from tenure.contract.usage import ListJobs, ListUnknownAccounts, MapAccount
from tenure.web.page import page
from tenure.web.visit import Visit


@page("/admin/unmatched", "unmatched")
def unmatched(visit: Visit) -> Response:
    return visit.show("admin/unmatched.html", accounts=visit.rows(ListUnknownAccounts))


@unmatched.action("The account's jobs are charged, and its later ones will be.", previews=True)
def map_account(visit: Visit) -> Balance:
    mapping = MapAccount.parse(visit.filled("cluster", "account", "allocation"))
    while not visit.is_preview and visit.call(mapping).waiting:
        pass
    return visit.ask(ShowBalance, "allocation")


@page("/admin/unmatched/jobs", "unmatched")
def unmatched_jobs(visit: Visit) -> Response:
    return visit.show("admin/unmatched_jobs.html", jobs=visit.rows(ListJobs, unmatched=True))


@page("/admin/refunds", "refunds")
def refunds(visit: Visit) -> Response:
    return visit.show("admin/refunds.html", clusters=visit.ask(ListClusters, limit=MAX_PAGE).items)


@refunds.action("The jobs are refunded. Each statement shows the reason.", previews=True)
def refund(visit: Visit) -> Refunded:
    names = ("cluster", "start", "end", "allocation", "state", "nodes", "reason")
    return visit.submit(RefundJobs, *names, jobs=visit.typed("jobs").replace(",", " ").split())
