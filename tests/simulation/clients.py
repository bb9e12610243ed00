"""People's requests. Each is sent again with its key until it is answered."""

from collections import Counter
from itertools import count

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.clusters import MarkDown, MarkUp
from tenure.contract.leases import CreateLease, ExtendLease, GrowLease, RedeemLease, ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.members import ChangeMember
from tenure.contract.money import Deposit, Transfer
from tenure.contract.provisioning import LiftQuarantine, ModifyLease, RunAction
from tenure.contract.slices import CreateSlice
from tenure.core.refusal import Refusal, Unreachable
from tenure.core.times import iso
from tests.simulation.auditor import SU
from tests.simulation.faults import Fault
from tests.simulation.server import Crash
from tests.simulation.topology import ALLOCATIONS, USERS


class Clients:
    def __init__(self, simulation):
        self._simulation, self._chance = simulation, simulation.chance
        self._topology, self._auditor = simulation.topology, simulation.auditor
        self._keys = (f"key-{number}" for number in count())
        self._unanswered = {}
        # An answer that was given and never arrived, by key.
        self._lost = {}
        # What the answers that did arrive add up to.
        self._budgets, self._leases = Counter(self._topology.budgets), set()
        self._kinds = {
            self._new_lease: self._chance.choice([6, 12]),
            self._change_of_lease: self._chance.choice([4, 10]),
            self._outbidding: 1,
            self._administration: self._chance.choice([1, 3]),
        }

    def ask(self):
        if self._unanswered and self._chance.random() < 0.5:
            self._attempt(self._chance.choice(list(self._unanswered)))
        elif self._chance.random() < 0.8:
            self.send(self._any_request())
        else:
            self._send_together()

    def send(self, request):
        self._attempt(self._key_for(request))

    def get_all_answers(self):
        for key in list(self._unanswered):
            self._attempt(key)

    def release_all(self):
        for lease in list(self._auditor.leases.values()):
            if lease.state != "ended" and not lease.gang:
                self.send(ReleaseLease(lease=lease.id))

    def check(self):
        """Each request took effect once if it was granted, and otherwise not at all."""
        require = self._simulation.require
        stored = {lease.id for lease in self._auditor.leases.values() if not lease.gang}
        require(self._leases <= stored, f"{sorted(self._leases - stored)} were granted, and lost.")
        if not self._unanswered:
            require(stored <= self._leases, f"Nobody was told of {sorted(stored - self._leases)}.")
            for name, budget in self._budgets.items():
                granted = self._auditor.granted(name) / SU
                require(granted == budget, f"{name} was given {budget} SU, and has {granted}.")

    def _any_request(self):
        return self._simulation.pick(self._kinds)()

    def _key_for(self, request):
        self._unanswered[key := next(self._keys)] = request
        return key

    def _send_together(self):
        """They share a commit, in which a dry run is carried out and then undone."""
        requests = [self._any_request() for _ in range(self._chance.randint(2, 3))]
        for at, request in enumerate(requests):
            if hasattr(request, "dry_run") and self._chance.random() < 0.5:
                requests[at] = request.model_copy(update={"dry_run": True})
        self._attempt(*map(self._key_for, requests))

    def _attempt(self, *keys):
        server = self._simulation.any_server()
        requests = {key: self._unanswered[key] for key in keys}
        for key, request in requests.items():
            fields = request.model_dump(mode="json", exclude_unset=True)
            self._simulation.note(f"{server.name} gets {type(request).__name__} {fields} as {key}")
        for key, outcome in zip(keys, server.answer(requests), strict=True):
            self._receive(key, outcome)

    def _receive(self, key, outcome):
        simulation, request = self._simulation, self._unanswered[key]
        try:
            answer = outcome.result()
            said = answer.model_dump_json()
        except (Crash, Unreachable):
            return
        except Refusal as refusal:
            answer, said = None, refusal.message
            simulation.note(f"  {key} is refused: {said}")
        if getattr(request, "dry_run", False):
            del self._unanswered[key]
            return
        simulation.require(self._lost.get(key, said) == said, f"{key} got two different answers.")
        if simulation.faults.strikes(Fault.LOST_ANSWER):
            self._lost[key] = said
            return
        del self._unanswered[key]
        if answer:
            self._remember(request, answer)

    def _remember(self, request, answer):
        if isinstance(request, CreateLease):
            self._leases.add(answer.id)
        elif isinstance(request, CreateSlice):
            self._leases |= {lease.id for lease in (*answer.machines, *answer.networks)}
        elif isinstance(request, Deposit):
            self._budgets[request.allocation] += int(request.amount)
        elif isinstance(request, Transfer):
            self._budgets[request.source] -= int(request.amount)
            self._budgets[request.target] += int(request.amount)

    def _new_lease(self):
        choice, cluster = self._chance.choice, self._any_cluster()
        fields = {
            "cluster": cluster,
            "allocation": choice(ALLOCATIONS),
            "user": choice(USERS),
            "duration": choice(["5m", "20m", "1h", "3h"]),
        }
        when = choice([{}, {"start": "earliest"}, {"start": self._soon()}])
        if cluster == "handlers" and self._chance.random() < 0.15:
            machines = [{"name": name, "cpus": 2} for name in "ab"]
            networks = [{"name": "lan", "machines": ["a", "b"], "labels": ["vlan"]}]
            return CreateSlice.parse({**fields, **when, "machines": machines, "networks": networks})
        fields |= choice([{"nodes": 1}, {"nodes": 2}, {"cpus": 2}, {"cpus": 5}])
        # A long queue costs much time, and shows no more than a short one.
        waiting = sum(lease.state == "waiting" for lease in self._auditor.open_on(cluster))
        queued = [{"queue": True}] * (3 if waiting < 3 else 0)
        fields |= choice([when, when, when | {"ticket": True}, *queued])
        return CreateLease(
            **fields,
            shared=choice([False, False, True]),
            preemptable=choice([False, True, True]),
            priority=choice([0, 0, 2, 5]),
        )

    def _outbidding(self):
        """Three want one node, each more urgently than the last."""
        cluster = self._any_cluster()
        fields = {
            "cluster": cluster,
            "on": self._chance.choice(self._topology.nodes[cluster]),
            "allocation": self._chance.choice(ALLOCATIONS),
            "user": self._chance.choice(USERS),
            "duration": "10m",
        }
        for priority in (0, 2):
            self.send(CreateLease(**fields, priority=priority, queue=True, preemptable=True))
        return CreateLease(**fields, priority=5)

    def _change_of_lease(self):
        choice, auditor = self._chance.choice, self._auditor
        cluster = self._any_cluster()
        if not (leases := auditor.open_on(cluster)):
            return self._new_lease()
        lease = choice(leases)
        id_, node = lease.id, choice(lease.placement.nodes or ["n1"])
        if lease.gang:
            return ReleaseLease(lease=id_)
        if lease.is_ticket:
            return choice([RedeemLease, RedeemLease, ReleaseLease])(lease=id_)
        if lease.instance.phase == "stuck":
            return LiftQuarantine(lease=id_)
        changes = [
            ReleaseLease(lease=id_),
            ReleaseLease(lease=id_, nodes=node),
            ExtendLease(lease=id_, by=choice(["10m", "1h"])),
            GrowLease(lease=id_, nodes=1),
        ]
        if cluster in ("handlers", "plain"):
            changes += [ModifyLease(lease=id_, cpus=self._chance.randint(1, 6))] * 2
        if cluster == "handlers":
            changes.append(RunAction(lease=id_, action="reboot"))
        return choice(changes)

    def _administration(self):
        choice, cluster = self._chance.choice, self._any_cluster()
        (one, other), amount = self._chance.sample(ALLOCATIONS, 2), choice([1, 10, 50])
        status, node = choice(["active", "inactive"]), choice(self._topology.nodes[cluster])
        return choice(
            [
                Deposit(allocation=one, amount=amount * choice([1, 1, -1])),
                Deposit(allocation=one, amount=amount),
                Transfer(source=one, target=other, amount=amount),
                ChangeMember(allocation=one, user=choice(USERS), status=status),
                ChangeAllocation(allocation=one, status=choice(["active", status])),
                AddMaintenance(cluster=cluster, nodes=node, start=self._soon(), duration="20m"),
                choice([MarkDown, MarkUp])(cluster=cluster, nodes=node)
                if cluster in ("slurm", "plain")
                else ChangeAllocation(allocation=one, status="active"),
            ]
        )

    def _any_cluster(self):
        return self._chance.choice(list(self._topology.nodes))

    def _soon(self):
        return iso(self._simulation.now + self._chance.choice([30, 300, 1800]))
