"""A site on which every page has something to show, and the address of each page."""

import re
from html.parser import HTMLParser

from tenure.contract.clusters import MarkDown
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.money import CorrectCharges, Deposit
from tenure.contract.requests import DenyRequest, RequestAllocation, RequestChange
from tenure.contract.users import CreateToken
from tenure.web.pages import all_pages
from tenure.web.rendering import ROOT
from tests.jobs import report, run

# Whoever can type a title, a name or a reason has typed these.
LINE = '=1+1,"</textarea></title><img src=x id=planted>\' x="{{7*7}}'
TEXT = f"{LINE}\nsecond line"
# All that belongs to cho's project has this in its name.
SECRET = "hush"

SITE = {
    "clusters": [
        {
            "name": "hpc",
            "nodes": [{"names": "n[1-4]", "cpus": 8}],
            "resources": [{"name": "cpu", "type": "cpu", "rate": 1}],
        },
        {
            "name": "large",
            "nodes": [{"names": "m[001-200]", "cpus": 1}],
            "connector": {"kind": "handler"}
            | {name: ["true"] for name in ("create", "modify", "delete")},
        },
    ],
    "users": [
        "ana",
        {"name": "ben", "full_name": LINE},
        "cho",
        {"name": "hush-user", "full_name": "Hush Name", "email": "hush@example.org"},
    ],
    "quota": {"org": {"name": "root", "children": [{"name": "all", "guaranteed": {"cpu": 999}}]}},
    "projects": [
        {
            "name": project,
            "title": title,
            "pi": pi,
            "allocations": [
                {"name": allocation, "title": title, "service_units": 1000, "end": "2027-12-31"}
                | {"grants": {"hpc/cpu": {}}, "members": [pi, member], "quota": {"org": "all"}}
            ],
        }
        for project, title, pi, allocation, member in (
            ("ocean", LINE, "ana", "tides", "ben"),
            ("hush-project", "Hush title", "cho", "hush-funds", "hush-user"),
        )
    ],
}

# Pages that look quite different with a query.
VARIANTS = (
    "/book?allocation={allocation}&user={user}&nodes=1&duration=1h",
    "/book?allocation={allocation}&user={user}&nodes=4&duration=1h&start=2027-03-03T12:00",
    "/calendar?cluster=large",
    "/allocations/{allocation}/usage?by=month",
    "/allocations/{allocation}/requests?like={request}",
    "/ask?like={request}",
    "/requests?state=denied",
    "/leases/{waiting}",
    "/why?job=1",
)


def furnish(site):
    """Gives the values for addresses: those of ana's project, and those of cho's."""
    site.apply(SITE)
    site.call(AddMaintenance(cluster="hpc", start="+2d", duration="1d", reason=TEXT))
    site.call(MarkDown(cluster="large", nodes="m007"))
    report(site, run("7", account=LINE, user=LINE))
    own = _work(site, "ocean", "tides", "ana", "ben", TEXT)
    return own, _work(site, "hush-project", "hush-funds", "cho", "hush-user", "Hush reason")


def addresses(values):
    patterns = (*(page.path for page in all_pages()), *VARIANTS)
    return [ROOT + pattern.format(**values) for pattern in patterns]


def _work(site, project, allocation, pi, user, words):
    where = {"allocation": allocation, "reason": words}
    leasing = {"user": user, "cluster": "hpc", **where}
    lease = site.lease(**leasing, nodes=2, duration="4h", id=f"{allocation}-lease")
    waiting = site.lease(**leasing, nodes=4, queue=True, id=f"{allocation}-waiting")
    job = {"account": allocation, "partition": words.splitlines()[0]}
    report(site, run(f"{len(user)}1", user=user, **job), run(f"{len(user)}2", user=LINE, **job))
    site.call(Deposit(**where, amount=5))
    site.call(CorrectCharges(**where, amount=5, user=user))
    denied = site.call(RequestChange(**where, more=5), by=pi)
    site.call(DenyRequest(request=denied.id, reason=words))
    new = {"project": project, "name": f"{allocation}-2", "service_units": 5, "reason": words}
    site.call(RequestAllocation(**new), by=pi)
    request = site.call(RequestChange(**where, more=5), by=pi)
    token = site.call(CreateToken(user=user, label=words.splitlines()[0]))
    found = {"lease": lease.id, "waiting": waiting.id, "request": request.id, "token": token.id}
    return found | {"project": project, "allocation": allocation, "user": user, "cluster": "large"}


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    @property
    def text(self):
        return re.sub(r"\s+", " ", "".join(self._texts))

    @property
    def next_page(self):
        return next((a["href"] for _, a in self.elements if a.get("rel") == "next"), None)
