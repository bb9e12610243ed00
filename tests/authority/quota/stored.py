"""Plays a quota scenario on a site, with ample hardware and an allocation for each `under`."""

from tenure.authority.leases import queueing
from tenure.contract.allocations import AddAllocation
from tenure.contract.leases import CreateLease, ListLeases, ReleaseLease, ShowLease, ShowPlacement
from tenure.contract.members import AddMember
from tenure.contract.quota import ImportQuota, ShowQuota, TrimQuota
from tenure.core.refusal import Refusal

USERS = ["ana", "ben"]


class StoredScenario:
    """The queue runs only at `schedule`, as it does in a scenario. Every type is a device."""

    def __init__(self, site, monkeypatch, trees, types, users=USERS, ample=200):
        self.site, self.users = site, users
        self.allocations = {}
        self.run_queue = queueing.run_queue
        monkeypatch.setattr(queueing, "run_queue", lambda tx: None)
        node = {"names": "n", "cpus": 1, "components": {f"x{type_}": ample for type_ in types}}
        site.apply(
            {
                "clusters": [{"name": "c", "nodes": [node]}],
                "users": users,
                "projects": [{"name": "p", "pi": users[0]}],
            }
        )
        self.set_trees(trees)

    def take(self, step):
        ((action, value),) = step.items()
        return getattr(self, action)(value) or {}

    def used(self):
        def sums(node):
            yield node.name, {type_.removeprefix("x"): n for type_, n in node.used.items()}
            for child in node.children:
                yield from sums(child)

        return {tree: dict(sums(root)) for tree, root in self.site.call(ShowQuota()).trees.items()}

    def request(self, lease, **options):
        try:
            granted = self.site.call(
                CreateLease(
                    id=lease["id"],
                    allocation=self._allocation(lease["under"]),
                    user=lease["user"],
                    components=[f"x{type_}={n}" for type_, n in lease["resources"].items()],
                    duration="300d",
                    priority=lease["priority"],
                    preemptable=lease["preemptable"],
                    **options,
                )
            )
        except Refusal as refusal:
            if refusal.code != "quota":
                raise
            return {"admitted": False, "preempted": [], "reason": refusal.details["reason"]}
        return {"admitted": True, "preempted": granted.preempts}

    def submit(self, lease):
        self.request(lease, queue=True)

    def adopt(self, lease):
        self.request(lease, adopt=True)

    def release(self, id_):
        if id_ in {lease.id for lease in self.site.all(ListLeases())}:
            self.site.call(ReleaseLease(lease=id_))

    def shrink(self, change):
        held = self.site.call(ShowLease(lease=change["id"])).amounts
        paths = self.site.call(ShowPlacement(lease=change["id"])).placement
        kept = {f"x{type_}": n for type_, n in change["resources"].items()}
        if any(n > held.get(type_, 0) for type_, n in kept.items()):
            return {"accepted": False}
        going = [path for t in held for path in [p for p in paths if t in p][kept.get(t, 0) :]]
        if going:
            self.site.call(ReleaseLease(lease=change["id"], resources=going))
        return {"accepted": True}

    def advance(self, seconds):
        self.site.advance(seconds=seconds)

    def schedule(self, _):
        def run(tx):
            self.run_queue(tx)
            return [(entry["action"], entry["subject"]) for entry in tx.entries]

        entries = self.site.authority.write(run)
        return {
            "admitted": [id_ for action, id_ in entries if action == "lease.admit"],
            "preempted": sorted({id_ for action, id_ in entries if action == "lease.preempt"}),
        }

    def trim(self, _):
        return {"preempted": self.site.call(TrimQuota()).preempted}

    def set_trees(self, trees):
        self.site.call(ImportQuota.parse({"trees": {t: renamed(r) for t, r in trees.items()}}))
        return {"accepted": True}

    def _allocation(self, under):
        if (key := frozenset(under.items())) not in self.allocations:
            name = f"a{len(self.allocations)}"
            self.site.call(AddAllocation(name=name, project="p", quota=under, max_priority=1000))
            for user in self.users:
                self.site.call(AddMember(allocation=name, user=user))
            self.allocations[key] = name
        return self.allocations[key]


def renamed(node):
    def devices(amounts):
        return {t if t == "leases" else f"x{t}": n for t, n in amounts.items()}

    return node | {
        **{key: devices(node.get(key, {})) for key in ("guaranteed", "max", "lend")},
        "user_max": {user: devices(limits) for user, limits in node.get("user_max", {}).items()},
        "children": list(map(renamed, node.get("children", ()))),
    }
