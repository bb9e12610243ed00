"""A client of all 67 routes of Custos's allocation API, which checks statuses and fields."""

import http.client
import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode, urlsplit

ROUTE_COUNT = 67

ORGS = "/organizations"
USERS = "/users"
PROJECTS = "/projects"
CLUSTERS = "/compute-clusters"
LOGINS = "/compute-cluster-users"
ALLOCS = "/compute-allocations"
RESOURCES = "/compute-allocation-resources"
RATES = "/compute-allocation-resource-rates"
DIFFS = "/compute-allocation-diffs"
CHANGES = "/compute-allocation-change-requests"
EVENTS = "/compute-allocation-change-request-events"
MEMBERS = "/compute-allocation-memberships"
OVERRIDES = "/compute-allocation-membership-resource-overrides"
USAGES = "/compute-allocation-usages"

ALLOC_ID = "compute_allocation_id"
RESOURCE_ID = "compute_allocation_resource_id"
CHANGE_ID = "compute_allocation_change_request_id"
MEMBER_ID = "compute_allocation_membership_id"
AMOUNT = "overridden_resource_amount"

TIME_FIELDS = {"start_time", "end_time", "created_time", "timestamp", "last_updated"}
INSTANT = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)")

NOW = datetime.now(UTC).replace(microsecond=0)
TAG = uuid.uuid4().hex[:10]
ABSENT = str(uuid.uuid4())  # a well-formed id that names nothing
RECENT = object()  # expected value: an instant near the present
TEXT = object()  # expected value: any non-empty string


def day(offset):
    return (NOW + timedelta(days=offset)).strftime("%Y-%m-%dT%H:%M:%SZ")


def instant(value):
    """Parse RFC 3339 with any number of fraction digits; None if it is not."""
    found = INSTANT.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return None
    fraction = (found[2] or "").ljust(6, "0")[:6]
    try:
        return datetime.fromisoformat(f"{found[1]}.{fraction}{found[3].replace('Z', '+00:00')}")
    except ValueError:
        return None


def agrees(field, got, want):
    if want is TEXT:
        return isinstance(got, str) and got != ""
    if want is RECENT:
        return instant(got) is not None and abs(instant(got) - NOW) < timedelta(hours=1)
    if field in TIME_FIELDS:
        return instant(got) is not None and instant(got) == instant(want)
    if isinstance(want, int):  # a Go client cannot decode 24.0 into an int64
        return type(got) is int and got == want
    return got == want


def without(body, field):
    return {key: value for key, value in body.items() if key != field}


class Client:
    def __init__(self, base_url, token):
        self.url = urlsplit(base_url)
        self.token = token
        self.failures = []
        self.routes = set()
        self.ids = {}
        self.label = ""

    def check(self, ok, problem):
        if not ok:
            self.failures.append(f"{self.label}: {problem}")
        return ok

    def send(self, method, path, body):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=20)
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/json"}
        if body is not None:
            headers["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        try:
            connection.request(method, self.url.path.rstrip("/") + path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.getheader("Content-Type", ""), reply.read()
        finally:
            connection.close()

    def call(self, status, method, route, *ids, body=None, query=None, why=""):
        """One request. Returns (whether status and encoding were right, JSON)."""
        path = route.format(*(quote(part, safe="") for part in ids))
        path += "?" + urlencode(query) if query else ""
        self.label = f"{method} {path}" + (f" ({why})" if why else "")
        got, media, raw = self.send(method, path, body)
        if not self.check(got == status, f"status {got}, expected {status}; body {raw[:200]!r}"):
            return False, None
        if status < 300:
            self.routes.add((method, route))
        if status == 204:
            return True, None
        try:
            data = json.loads(raw)
        except ValueError:
            return self.check(False, f"body is not JSON: {raw[:200]!r}"), None
        self.check(media.startswith("application/json"), f"Content-Type is {media!r}")
        return True, data

    def fields(self, data, want):
        if not self.check(isinstance(data, dict), f"expected an object, got {data!r:.200}"):
            return False
        for field, value in want.items():
            shown = "a recent time" if value is RECENT else "text" if value is TEXT else repr(value)
            got = repr(data[field]) if field in data else "missing"
            self.check(agrees(field, data.get(field), value), f"{field} is {got}, expected {shown}")
        return True

    def expect(self, want, status, method, route, *ids, **options):
        ok, data = self.call(status, method, route, *ids, **options)
        return data if ok and self.fields(data, want) else {}

    def get(self, want, route, *ids, **options):
        return self.expect(want, 200, "GET", route, *ids, **options)

    def put(self, body, route, *ids, also=None):
        return self.expect({**body, **(also or {})}, 200, "PUT", route, *ids, body=body)

    def refused(self, status, why, method, route, *ids, **options):
        self.expect({"error": TEXT}, status, method, route, *ids, why=why, **options)

    def create(self, name, route, body, **defaults):
        """POST a record, read it back, and remember its id under `name`."""
        made = self.expect({"id": TEXT, **body, **defaults}, 201, "POST", route, body=body)
        if agrees("id", made.get("id"), TEXT):
            self.ids[name] = made["id"]
            self.get({**body, **defaults, "id": made["id"]}, route + "/{}", made["id"])

    def validates(self, route, body, required=(), references=(), negative=()):
        """Spoil a good, not yet used body one field at a time."""
        for field in required:
            self.refused(400, f"no {field}", "POST", route, body=without(body, field))
        for field in references:
            self.refused(400, f"unknown {field}", "POST", route, body={**body, field: ABSENT})
        for field in negative:
            self.refused(400, f"negative {field}", "POST", route, body={**body, field: -1})
        self.refused(400, "malformed JSON", "POST", route, body=b'{"id": ')
        self.refused(400, "unknown field", "POST", route, body={**body, "no_such_field": 1})
        self.refused(404, "unknown id", "GET", route + "/{}", ABSENT)

    def rows(self, route, *ids):
        ok, data = self.call(200, "GET", route, *ids)
        if not ok:
            return None
        data = [] if data is None else data
        good = isinstance(data, list) and all(isinstance(row, dict) for row in data)
        return data if self.check(good, f"expected a bare array, got {data!r:.200}") else None

    def lists(self, names, route, *ids, only=True):
        """The list holds the named records in this order; with `only`, nothing else."""
        want = [self.ids[name] for name in names]
        rows = self.rows(route, *ids)
        if rows is None:
            return []
        got = [str(row.get("id")) for row in rows if only or row.get("id") in want]
        self.check(got == want, f"ids are {got}, expected {want} ({', '.join(names) or 'none'})")
        return rows

    def remove(self, name, route, again=True):
        record = self.ids[name]
        self.call(204, "DELETE", route + "/{}", record)
        self.refused(404, "deleted", "GET", route + "/{}", record)
        if again:
            self.refused(404, "already deleted", "DELETE", route + "/{}", record)


def health(c):
    c.get({"status": "ok"}, "/healthz")


def organizations(c):
    body = {"name": f"Walkthrough University {TAG}", "originated_id": f"org-{TAG}"}
    c.validates(ORGS, body, required=["name"])
    c.create("org", ORGS, body)
    c.refused(409, "same originated_id", "POST", ORGS, body={**body, "name": f"Other {TAG}"})
    c.create("own org", ORGS, {"id": str(uuid.uuid4()), "name": f"Chosen Id {TAG}"})


def users(c):
    def person(name):
        return {
            "organization_id": c.ids["org"],
            "first_name": name.title(),
            "last_name": "Walker",
            "email": f"{name}.{TAG}@example.org",
        }

    c.validates(USERS, person("pi"), ["email", "organization_id"], ["organization_id"])
    c.create("pi", USERS, {**person("pi"), "middle_name": "Zoë"})
    c.create("member", USERS, person("member"))
    c.create("reviewer", USERS, person("reviewer"))
    c.refused(409, "same email", "POST", USERS, body=person("pi"))


def projects(c):
    body = {
        "title": f"Walkthrough {TAG}",
        "origination": "ACCESS",
        "originated_id": f"grant-{TAG}",
        "project_pi_id": c.ids["pi"],
    }
    c.validates(PROJECTS, body, ["title", "project_pi_id"], ["project_pi_id"])
    c.create("project", PROJECTS, body, created_time=RECENT)
    c.refused(409, "same originated_id", "POST", PROJECTS, body={**body, "title": f"Other {TAG}"})


def clusters(c):
    body = {"name": f"wt{TAG}"}
    c.validates(CLUSTERS, body, ["name"])
    c.create("cluster", CLUSTERS, body)
    c.refused(409, "same name", "POST", CLUSTERS, body=body)
    c.lists(["cluster"], CLUSTERS, only=False)


def cluster_users(c):
    cluster = c.ids["cluster"]

    def login(user, name):
        return {"compute_cluster_id": cluster, "user_id": c.ids[user], "local_username": name + TAG}

    c.lists([], CLUSTERS + "/{}/users", cluster)
    body = login("pi", "p")
    c.validates(LOGINS, body, list(body), ["compute_cluster_id", "user_id"])
    c.create("pi login", LOGINS, body)
    c.create("member login", LOGINS, login("member", "m"))
    c.create("spare login", LOGINS, login("reviewer", "r"))
    c.refused(409, "same cluster and user", "POST", LOGINS, body=login("pi", "q"))
    c.lists(["member login", "pi login", "spare login"], CLUSTERS + "/{}/users", cluster)
    c.lists(["pi login"], USERS + "/{}/compute-cluster-users", c.ids["pi"])
    c.get({**body, "id": c.ids["pi login"]}, CLUSTERS + "/{}/users/{}", cluster, c.ids["pi"])

    spare, renamed = c.ids["spare login"], login("reviewer", "s")
    c.put(renamed, LOGINS + "/{}", spare, also={"id": spare})
    c.get(renamed, LOGINS + "/{}", spare)
    c.remove("spare login", LOGINS)
    c.refused(404, "no login", "GET", CLUSTERS + "/{}/users/{}", cluster, c.ids["reviewer"])


def allocations(c):
    body = {
        "project_id": c.ids["project"],
        "name": f"acct{TAG}",
        "compute_cluster_id": c.ids["cluster"],
        "initial_su_amount": 100000,
        "start_time": day(-7),
        "end_time": day(180),
    }
    links = ["project_id", "compute_cluster_id"]
    c.validates(ALLOCS, body, ["name", *links], links)
    c.refused(400, "not a time", "POST", ALLOCS, body={**body, "end_time": "next spring"})
    c.refused(400, "not a number", "POST", ALLOCS, body={**body, "initial_su_amount": "many"})
    c.create("alloc", ALLOCS, body, status="ACTIVE")


def resources(c):
    body = {"name": f"cpu-{TAG}", "resource_type": "cpu", "resource_amount": 128}
    c.validates(RESOURCES, body, ["name", "resource_type"])
    c.create("cpu", RESOURCES, body)
    c.create("gpu", RESOURCES, {"name": f"gpu-{TAG}", "resource_type": "gpu", "resource_amount": 8})
    c.lists(["cpu", "gpu"], RESOURCES, only=False)


def mappings(c):
    """resource_amount and resource_time."""
    alloc, cpu, gpu = c.ids["alloc"], c.ids["cpu"], c.ids["gpu"]
    attached, one = ALLOCS + "/{}/resources", ALLOCS + "/{}/resources/{}"
    body = {RESOURCE_ID: cpu, "resource_amount": 24, "resource_time": 1440}
    raised = {"resource_amount": 48, "resource_time": 2880}

    c.refused(400, "no resource id", "POST", attached, alloc, body=without(body, RESOURCE_ID))
    c.refused(400, "unknown resource", "POST", attached, alloc, body={**body, RESOURCE_ID: ABSENT})
    c.refused(400, "unknown allocation", "POST", attached, ABSENT, body=body)
    for field in raised:
        c.refused(400, f"negative {field}", "POST", attached, alloc, body={**body, field: -1})
        c.refused(400, f"fractional {field}", "POST", attached, alloc, body={**body, field: 1.5})
    c.refused(404, "not attached yet", "PUT", one, alloc, cpu, body=raised)
    c.lists([], attached, alloc)

    made = c.expect({**body, "id": TEXT, ALLOC_ID: alloc}, 201, "POST", attached, alloc, body=body)
    c.refused(409, "attached twice", "POST", attached, alloc, body=body)
    for field in raised:
        c.refused(400, f"negative {field}", "PUT", one, alloc, cpu, body={**raised, field: -1})
    c.refused(404, "unknown allocation", "PUT", one, ABSENT, cpu, body=raised)
    same = {"id": made.get("id", TEXT), ALLOC_ID: alloc, RESOURCE_ID: cpu}
    c.put(raised, one, alloc, cpu, also=same)
    c.put(raised, one, alloc, cpu, also=same)  # repeating a PUT is harmless

    zeros = {"resource_amount": 0, "resource_time": 0}
    c.expect(zeros, 201, "POST", attached, alloc, body={RESOURCE_ID: gpu}, why="defaults")
    c.put({"resource_amount": 2, "resource_time": 600}, one, alloc, gpu)
    c.put(zeros, one, alloc, gpu)

    # This list holds the resources themselves: 128 is the partition's size, not the grant.
    for row in c.lists(["cpu", "gpu"], attached, alloc)[:1]:
        c.fields(row, {"name": f"cpu-{TAG}", "resource_type": "cpu", "resource_amount": 128})
    c.lists(["alloc"], RESOURCES + "/{}/allocations", gpu)
    c.call(204, "DELETE", one, alloc, gpu)
    c.refused(404, "already detached", "DELETE", one, alloc, gpu)
    c.refused(404, "detached", "PUT", one, alloc, gpu, body=zeros)
    c.lists(["cpu"], attached, alloc)
    c.lists([], RESOURCES + "/{}/allocations", gpu)


def rates(c):
    cpu, effective = c.ids["cpu"], RESOURCES + "/{}/rates/effective"
    current = {RESOURCE_ID: cpu, "rate": 2.0, "start_time": day(-30), "end_time": day(30)}
    later = {RESOURCE_ID: cpu, "rate": 2.5, "start_time": day(30), "end_time": day(200)}
    c.validates(RATES, current, [RESOURCE_ID, "start_time", "end_time"], [RESOURCE_ID], ["rate"])
    c.refused(400, "empty period", "POST", RATES, body={**current, "end_time": day(-30)})
    c.refused(400, "reversed period", "POST", RATES, body={**current, "end_time": day(-31)})
    c.refused(404, "no rate yet", "GET", effective, cpu)
    c.create("later rate", RATES, later)
    c.create("rate", RATES, current)
    c.lists(["rate", "later rate"], RESOURCES + "/{}/rates", cpu)

    c.get({**current, "id": c.ids["rate"]}, effective, cpu)
    c.get(current, effective, cpu, query={"at": day(-30)}, why="the start is inside")
    c.get(later, effective, cpu, query={"at": day(30)}, why="the end is outside")
    just_before = day(30).replace("Z", ".5+01:00")
    c.get(current, effective, cpu, query={"at": just_before}, why="offset and fraction")
    c.refused(404, "before every rate", "GET", effective, cpu, query={"at": day(-31)})
    c.refused(404, "at the last end", "GET", effective, cpu, query={"at": day(200)})
    c.refused(400, "not a time", "GET", effective, cpu, query={"at": "yesterday"})


def memberships(c):
    alloc = c.ids["alloc"]
    body = {ALLOC_ID: alloc, "user_id": c.ids["pi"], "start_time": day(-6), "end_time": day(90)}
    second = {**body, "user_id": c.ids["member"], "start_time": day(-5)}
    c.validates(MEMBERS, body, [ALLOC_ID, "user_id"], [ALLOC_ID, "user_id"])
    c.create("pi seat", MEMBERS, body, membership_status="ACTIVE")
    c.create("seat", MEMBERS, second, membership_status="ACTIVE")
    c.refused(409, "same allocation and user", "POST", MEMBERS, body=body)
    c.lists(["pi seat", "seat"], ALLOCS + "/{}/memberships", alloc)
    c.lists(["seat"], USERS + "/{}/compute-allocation-memberships", c.ids["member"])

    seat, longer = c.ids["seat"], {"end_time": day(120)}
    kept = {**second, **longer, "id": seat, "membership_status": "ACTIVE"}
    c.put(longer, MEMBERS + "/{}", seat, also=kept)  # omitted fields keep their values
    c.get(kept, MEMBERS + "/{}", seat)
    c.refused(404, "unknown id", "PUT", MEMBERS + "/{}", ABSENT, body=longer)

    status = MEMBERS + "/{}/status"
    for value in ("INACTIVE", "ACTIVE"):
        change = {"membership_status": value}
        c.put(change, status, seat, also={**kept, **change})
        c.get(change, MEMBERS + "/{}", seat)
    c.refused(400, "no status", "PUT", status, seat, body={})
    c.refused(404, "unknown id", "PUT", status, ABSENT, body={"membership_status": "INACTIVE"})


def overrides(c):
    seat, cpu, one = c.ids["seat"], c.ids["cpu"], OVERRIDES + "/{}"
    body = {MEMBER_ID: seat, RESOURCE_ID: cpu, AMOUNT: 10}
    c.validates(OVERRIDES, body, [MEMBER_ID, RESOURCE_ID], [MEMBER_ID, RESOURCE_ID], [AMOUNT])
    c.create("override", OVERRIDES, body)
    c.refused(409, "same membership and resource", "POST", OVERRIDES, body=body)
    c.lists(["override"], MEMBERS + "/{}/resource-overrides", seat)
    c.lists(["override"], RESOURCES + "/{}/membership-overrides", cpu)

    override = c.ids["override"]
    kept = {**body, AMOUNT: 20, "id": override}
    c.put({AMOUNT: 20}, one, override, also=kept)
    c.refused(400, "negative amount", "PUT", one, override, body={AMOUNT: -1})
    c.refused(404, "unknown id", "PUT", one, ABSENT, body={AMOUNT: 5})
    c.get(kept, one, override)
    c.remove("override", OVERRIDES)
    c.lists([], MEMBERS + "/{}/resource-overrides", seat)


def usages(c):
    alloc, pi, member = c.ids["alloc"], c.ids["pi"], c.ids["member"]

    def job(number, user, hours):  # charged at the rate in force, 2 SU an hour
        return {
            ALLOC_ID: alloc,
            RESOURCE_ID: c.ids["cpu"],
            "user_id": user,
            "job_id": f"{TAG}-{number}",
            "used_raw_amount": hours,
            "used_su_amount": 2 * hours,
        }

    def totals(of_pi, of_member):
        want = {ALLOC_ID: alloc, "total_su_amount": of_pi + of_member}
        c.get(want, ALLOCS + "/{}/usages/total", alloc)
        for user, amount in ((pi, of_pi), (member, of_member)):
            want = {ALLOC_ID: alloc, "user_id": user, "total_su_amount": amount}
            c.get(want, ALLOCS + "/{}/users/{}/usages/total", alloc, user)

    c.validates(
        USAGES,
        job(0, pi, 1),
        [ALLOC_ID],
        [ALLOC_ID, RESOURCE_ID],
        ["used_raw_amount", "used_su_amount"],
    )
    totals(0, 0)
    c.create("job 1", USAGES, {**job(1, pi, 10), "last_updated": day(-1)})
    c.create("job 2", USAGES, {**job(2, member, 4), "last_updated": day(-2)})
    c.create("job 3", USAGES, job(3, member, 3), last_updated=RECENT)
    c.lists(["job 2", "job 1", "job 3"], ALLOCS + "/{}/usages", alloc)
    c.lists(["job 2", "job 3"], USERS + "/{}/compute-allocation-usages", member)
    totals(20, 14)
    c.remove("job 3", USAGES)
    totals(20, 8)


def diffs(c):
    alloc, latest = c.ids["alloc"], ALLOCS + "/{}/diffs/latest"
    body = {
        ALLOC_ID: alloc,
        "diff_type": "USAGE_UPDATE",
        "new_su_amount": 90000,
        "status": "ACTIVE",
        "description": "Balance after the first jobs",
    }
    c.validates(DIFFS, body, [ALLOC_ID, "diff_type", "status"], [ALLOC_ID])
    c.refused(404, "unknown allocation", "GET", latest, ABSENT)
    c.create("diff 1", DIFFS, body, timestamp=RECENT)
    c.create("diff 2", DIFFS, {**body, "new_su_amount": 80000}, timestamp=RECENT)
    c.lists(["diff 1", "diff 2"], ALLOCS + "/{}/diffs", alloc, only=False)
    c.get({"id": c.ids["diff 2"], "new_su_amount": 80000}, latest, alloc)
    c.remove("diff 2", DIFFS)
    c.lists(["diff 1"], ALLOCS + "/{}/diffs", alloc, only=False)


def request_body(c, amount):
    return {
        ALLOC_ID: c.ids["alloc"],
        "requester_id": c.ids["pi"],
        "requested_su_amount": amount,
        "requested_status": "ACTIVE",
        "reason": "More runs are planned",
    }


def change_requests(c):
    alloc, one, latest = c.ids["alloc"], CHANGES + "/{}", CHANGES + "/{}/events/latest"
    pending = {"change_status": "PENDING", "timestamp": RECENT}

    def decide(name, body, verdict):
        body = {**body, "change_status": verdict}
        signed = {**body, "approver_id": c.ids["reviewer"]}
        c.expect({**body, "approver_id": TEXT}, 200, "PUT", one, c.ids[name], body=signed)
        c.get(body, one, c.ids[name])
        c.get({CHANGE_ID: c.ids[name], "event_type": verdict}, latest, c.ids[name])

    def approved_amounts(want):
        rows = c.rows(ALLOCS + "/{}/diffs", alloc)
        if rows is not None:
            got = [
                row.get("new_su_amount")
                for row in rows
                if row.get("diff_type") == "CHANGE_REQUEST_APPROVED"
            ]
            c.check(got == want, f"approved amounts are {got}, expected {want}")

    body = request_body(c, 120000)
    c.validates(CHANGES, body, [ALLOC_ID, "requester_id"], [ALLOC_ID])
    c.refused(404, "unknown id", "PUT", one, ABSENT, body=body)
    c.refused(404, "unknown request", "GET", latest, ABSENT)
    c.create("granted", CHANGES, body, **pending)
    granted = c.ids["granted"]
    c.get({CHANGE_ID: granted, "event_type": "CREATED", "timestamp": RECENT}, latest, granted)

    body = request_body(c, 150000)
    c.put(body, one, granted, also={"id": granted, "change_status": "PENDING"})
    c.get({"event_type": "UPDATED"}, latest, granted)
    approved_amounts([])
    decide("granted", body, "APPROVED")
    want = {"diff_type": "CHANGE_REQUEST_APPROVED", "new_su_amount": 150000, "status": "ACTIVE"}
    c.get(want, ALLOCS + "/{}/diffs/latest", alloc)
    c.get({"initial_su_amount": 100000, "status": "ACTIVE"}, ALLOCS + "/{}", alloc)
    rows = c.rows(CHANGES + "/{}/events", granted)
    if rows is not None:
        want = ["CREATED", "UPDATED", "APPROVED"]
        got = [row.get("event_type") for row in rows if row.get("event_type") in want]
        c.check(got == want, f"events are {got}, expected {want}")

    body = request_body(c, 900000)
    c.create("denied", CHANGES, body, **pending)
    decide("denied", body, "REJECTED")
    approved_amounts([150000])
    c.lists(["granted", "denied"], ALLOCS + "/{}/change-requests", alloc)
    c.lists(["granted", "denied"], USERS + "/{}/change-requests", c.ids["pi"])
    c.lists([], USERS + "/{}/change-requests", c.ids["member"])


def change_request_events(c):
    c.create("withdrawn", CHANGES, request_body(c, 160000))
    request = c.ids["withdrawn"]
    body = {CHANGE_ID: request, "event_type": "UPDATED", "description": "Budget sent by mail"}
    c.validates(EVENTS, body, [CHANGE_ID, "event_type"], [CHANGE_ID])
    c.create("note", EVENTS, body, timestamp=RECENT)
    c.lists(["note"], CHANGES + "/{}/events", request, only=False)
    c.get({**body, "id": c.ids["note"]}, CHANGES + "/{}/events/latest", request)
    c.remove("note", EVENTS, again=False)  # Custos answers 204 twice; 404 is as good
    c.remove("withdrawn", CHANGES)


def leaving(c):
    alloc, member = c.ids["alloc"], c.ids["member"]
    c.remove("seat", MEMBERS)
    c.lists(["pi seat"], ALLOCS + "/{}/memberships", alloc)
    c.lists([], USERS + "/{}/compute-allocation-memberships", member)
    c.get({"total_su_amount": 28}, ALLOCS + "/{}/usages/total", alloc, why="charges stay")


STEPS = [
    health,
    organizations,
    users,
    projects,
    clusters,
    cluster_users,
    allocations,
    resources,
    mappings,
    rates,
    memberships,
    overrides,
    usages,
    diffs,
    change_requests,
    change_request_events,
    leaving,
]
