"""Calling Custos's routes. Each call checks the status."""

ALLOCATIONS = "/compute-allocations"
CHANGES = "/compute-allocation-change-requests"
DIFFS = "/compute-allocation-diffs"
EVENTS = "/compute-allocation-change-request-events"
LOGINS = "/compute-cluster-users"
MEMBERS = "/compute-allocation-memberships"
OVERRIDES = "/compute-allocation-membership-resource-overrides"
RATES = "/compute-allocation-resource-rates"
RESOURCES = "/compute-allocation-resources"
USAGES = "/compute-allocation-usages"

TIDES = f"{ALLOCATIONS}/tides"
YEAR = {"start_time": "2027-01-01T00:00:00Z", "end_time": "2028-01-01T00:00:00Z"}


class Custos:
    def __init__(self, http, site):
        self.http = http
        self._site = site

    def send(self, method, path, expected, body=None, by="admin", key=None):
        headers = {"Authorization": f"Bearer {self._site.token(by)}"}
        headers |= {"Idempotency-Key": key} if key else {}
        response = self.http.request(method, path, json=body, headers=headers)
        assert response.status_code == expected, response.text
        return response.json() if response.content else None

    def get(self, path, expected=200, by="admin"):
        return self.send("GET", path, expected, by=by)

    def post(self, path, expected=201, by="admin", key=None, **body):
        return self.send("POST", path, expected, body, by, key)

    def put(self, path, expected=200, by="admin", **body):
        return self.send("PUT", path, expected, body, by)

    def delete(self, path, expected=204, by="admin"):
        return self.send("DELETE", path, expected, by=by)

    def allocation(self, expected=201, **body):
        body = {"name": "new", "project_id": "ocean", "compute_cluster_id": "hpc"} | body
        return self.post(ALLOCATIONS, expected, **body)

    def attach(self, allocation, resource, expected=201, **body):
        path = f"{ALLOCATIONS}/{allocation['id']}/resources"
        return self.post(path, expected, compute_allocation_resource_id=resource["id"], **body)

    def resource(self, name, type_="cpu", rate=None, **body):
        resource = self.post(RESOURCES, name=name, resource_type=type_, **body)
        if rate:
            self.post(RATES, compute_allocation_resource_id=resource["id"], rate=rate, **YEAR)
        return resource

    def member(self, allocation, user, expected=201, **body):
        ids = {"compute_allocation_id": allocation["id"], "user_id": user}
        return self.post(MEMBERS, expected, **ids, **body)

    def ask(self, total, expected=201, **body):
        """ana asks for a new budget for tides. Gives the request's path."""
        body = {"compute_allocation_id": "tides", "requester_id": "ana", "by": "ana"} | body
        made = self.post(CHANGES, expected, requested_su_amount=total, **body)
        return f"{CHANGES}/{made.get('id')}"
