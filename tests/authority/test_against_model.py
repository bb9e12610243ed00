"""Random histories, in which every yes and every no must agree with a brute-force model."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tenure.contract.allocations import ChangeAllocation, ChangeGrant, ListAllocations
from tenure.contract.leases import (
    CreateLease,
    ExtendLease,
    GrowLease,
    ListLeases,
    ReleaseLease,
    ShowPlacement,
)
from tenure.contract.resources import AddRate
from tenure.core.refusal import Refusal
from tests.authority.model import (
    HOUR,
    NODES,
    TYPES,
    Allocation,
    Holding,
    Model,
    Rate,
    Shape,
    by_type,
    choices,
    nodes_of,
)
from tests.site import MORNING, Clock, Site

START = int(MORNING.timestamp())
YEAST_ENDS = START + 12 * HOUR
FIRST_RATES = {"cpu": "1.000003", "memory": "0.070001", "gpu": "7.3"}
BUDGETS = {"tides": 400, "yeast": 90}
STORED_UNITS = {"cpu": 1000, "memory": 2**30}


def iso(time):
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat()


def seconds(text):
    return int(datetime.fromisoformat(text).timestamp())


def decimal(fraction):
    return f"{Decimal(fraction.numerator) / fraction.denominator:f}"


def quantity(type_, amount):
    return f"{amount * 1024}MiB" if type_ == "memory" else decimal(amount)


def fields_of(shape):
    names = {"cpu": "cpus", "memory": "memory", "gpu": "gpus"}
    sizes = {names[type_]: quantity(type_, amount) for type_, amount in shape.each.items()}
    if shape.on and not sizes and shape.nodes == len(shape.on):
        return {"on": list(shape.on)}
    return {"nodes": shape.nodes, "on": list(shape.on), **sizes}


def resized(shape, fits):
    ((size, most),) = fits.items()
    if size == "nodes":
        return shape._replace(nodes=most)
    type_ = {"cpus": "cpu", "memory_gib": "memory", "gpus": "gpu"}[size]
    return shape._replace(each=shape.each | {type_: most})


def quota_tree(limits):
    def node(name):
        return {"name": name, "max": {t: quantity(t, n) for t, n in limits[name].items() if n}}

    return {"org": node("root") | {"children": [node(name) for name in BUDGETS]}}


def description(limits):
    allocations = [
        {
            "name": name,
            "service_units": budget,
            "end": iso(YEAST_ENDS) if name == "yeast" else None,
            "grants": {f"hpc/{type_}": {} for type_ in TYPES},
            "members": ["ana"],
            "quota": {"org": name},
        }
        for name, budget in BUDGETS.items()
    ]
    nodes = [
        {"names": "n[1-3]", "cpus": 4, "memory": "8GiB"},
        {"names": "g1", "cpus": 4, "memory": "16GiB", "gpus": 2},
    ]
    resources = [{"name": t, "type": t, "rate": rate} for t, rate in FIRST_RATES.items()]
    return {
        "clusters": [{"name": "hpc", "nodes": nodes, "resources": resources}],
        "users": ["ana"],
        "quota": quota_tree(limits),
        "projects": [{"name": "ocean", "pi": "ana", "allocations": allocations}],
    }


@st.composite
def shapes(draw):
    on = tuple(draw(st.lists(st.sampled_from(list(NODES)), unique=True, max_size=2)))
    nodes = min(draw(st.sampled_from([1, 1, 1, 2, 2, 3, 4, 5])), len(on) or 5)
    sizes = {
        "cpu": st.sampled_from([1, 2, 3, 4, Fraction(3, 2), Fraction(333, 1000)]),
        "memory": st.sampled_from([1, 5, 8, 12, Fraction(1501, 1024)]),
        "gpu": st.sampled_from([1, 1, 2]),
    }
    types = draw(st.sampled_from([(), (), (), ("cpu",), ("cpu", "memory"), ("gpu",), TYPES]))
    if "gpu" in types:
        nodes, on = 1, ()
    return Shape(nodes, {type_: draw(sizes[type_]) for type_ in types}, on)


# Round spans make terms meet end to end; the others leave fractions of a millionth.
spans = st.sampled_from([HOUR, 2 * HOUR, HOUR // 2, 3 * HOUR, 1]) | st.integers(1, 4 * HOUR)
allocations = st.sampled_from(list(BUDGETS))
types = st.sampled_from(TYPES)
picks = st.integers(0, 11)
sometimes = st.sampled_from([False, False, False, True])
with_an_open_lease = precondition(lambda machine: machine.open_ids())


class History(RuleBasedStateMachine):
    def __init__(self, location, seen):
        super().__init__()
        self.seen = seen
        clock = Clock()
        self.site, self.other_site = Site(location, clock), Site(location, clock)
        self.model = Model(
            now=START,
            allocations={name: Allocation(Fraction(budget)) for name, budget in BUDGETS.items()},
            rates={type_: [Rate(Fraction(r), 0, None)] for type_, r in FIRST_RATES.items()},
            quota={name: {} for name in ("root", *BUDGETS)},
        )
        self.model.allocations["yeast"].end = YEAST_ENDS

    @initialize(most_cpus=st.sampled_from([9, 12, 0]), granted_cpus=st.sampled_from([8, 0]))
    def describe_a_site_whose_calendar_has_gaps(self, most_cpus, granted_cpus):
        self.model.quota["root"]["cpu"] = most_cpus
        self.site.apply(description(self.model.quota))
        self.change_a_grant("tides", "cpu", granted_cpus, minutes=0)
        self.lease("tides", Shape(1, {"cpu": 3}), START, HOUR // 2, dry_run=False)
        self.lease("tides", Shape(2, {}), START + HOUR // 2, 2 * HOUR, dry_run=False)

    def teardown(self):
        try:
            self.check()
        finally:
            self.site.close()
            self.other_site.close()

    @rule(allocation=allocations, shape=shapes(), duration=spans, dry_run=sometimes)
    def lease_now(self, allocation, shape, duration, dry_run):
        self.lease(allocation, shape, self.model.now, duration, dry_run)

    @rule(allocation=allocations, shape=shapes(), wait=spans, duration=spans, dry_run=sometimes)
    def lease_later(self, allocation, shape, wait, duration, dry_run):
        self.lease(allocation, shape, self.model.now + wait, duration, dry_run)

    @rule(allocation=allocations, shape=shapes(), duration=spans, dry_run=sometimes)
    def lease_at_the_earliest(self, allocation, shape, duration, dry_run):
        answer = self.ask(allocation, shape, None, duration, dry_run)
        if isinstance(answer, Refusal):
            self.expect_earliest(None, allocation, shape, self.model.now, duration)
            self.try_remedies(answer, allocation, shape, None, duration)
        else:
            start = int(answer.start.timestamp())
            self.expect_earliest(start, allocation, shape, self.model.now, duration)
            self.accept(answer, allocation, shape, start, duration)

    @with_an_open_lease
    @rule(pick=picks, by=spans, dry_run=sometimes)
    def extend(self, pick, by, dry_run):
        id_, lease = self.pick(pick)

        def objections(end):
            more = Holding(lease.holding.parts, lease.end, end)
            return self.model.objections(lease.allocation, more, lease)

        answer = self.answer(ExtendLease(lease=id_, by=f"{by}s", dry_run=dry_run))
        if isinstance(answer, Refusal):
            assert answer.code in objections(lease.end + by)
            latest = seconds(answer.details["latest_end"])
            assert objections(latest + 1)
            if latest > lease.end:
                assert not objections(latest)
                self.site.call(ExtendLease(lease=id_, end=iso(latest), dry_run=True))
        else:
            assert not objections(lease.end + by)
            if not dry_run:
                lease.holding = lease.holding._replace(end=lease.end + by)

    @with_an_open_lease
    @rule(pick=picks, shape=shapes())
    def grow(self, pick, shape):
        id_, lease = self.pick(pick)
        term = max(self.model.now, lease.start), lease.end
        answer = self.answer(GrowLease(lease=id_, **fields_of(shape)))
        if isinstance(answer, Refusal):
            self.expect_refusal(answer, self.model.verdicts(lease.allocation, shape, *term, lease))
            if "fits" in answer.details and answer.code != "unsatisfiable":
                smaller = resized(shape, answer.details["fits"])
                self.site.call(GrowLease(lease=id_, dry_run=True, **fields_of(smaller)))
        else:
            parts = self.parts_of(id_)
            added = Counter(parts) - Counter(lease.holding.parts)
            assert not Counter(lease.holding.parts) - Counter(parts)
            assert added in list(choices(shape))
            assert not self.model.objections(lease.allocation, Holding(added, *term), lease)
            lease.hold_instead(parts, self.model.now)

    @with_an_open_lease
    @rule(pick=picks, dry_run=sometimes)
    def release(self, pick, dry_run):
        id_, lease = self.pick(pick)
        assert self.site.call(ReleaseLease(lease=id_, dry_run=dry_run)).state == "ended"
        if not dry_run:
            lease.release(self.model.now)

    @with_an_open_lease
    @rule(pick=picks, which=picks)
    def release_a_node(self, pick, which):
        id_, lease = self.pick(pick)
        nodes = sorted(nodes_of(lease.holding.parts))
        node = nodes[which % len(nodes)]
        self.site.call(ReleaseLease(lease=id_, nodes=node))
        if kept := {part: n for part, n in lease.holding.parts.items() if part[0] != node}:
            lease.hold_instead(kept, self.model.now)
        else:
            lease.release(self.model.now)

    @rule(
        type_=types,
        rate=st.sampled_from(["0.000001", "0.333333", "2.718281", "0", "11"]),
        wait=st.none() | spans,
        lasts=st.none() | spans,
    )
    def add_a_rate(self, type_, rate, wait, lasts):
        start = self.model.now + (wait or 0)
        end = lasts and start + lasts
        stated = {"start": iso(start)} if wait else {}
        self.site.call(AddRate(resource=f"hpc/{type_}", rate=rate, end=iso(end), **stated))
        self.model.rates[type_].append(Rate(Fraction(rate), start, end))

    @rule(allocation=allocations, left=st.sampled_from(["200", "30", "9.000001", "0", "-3"]))
    def change_the_budget(self, allocation, left):
        committed = self.model.charged(allocation) + self.model.held(allocation)
        budget = max(committed + Fraction(left), 0)
        self.site.call(ChangeAllocation(allocation=allocation, service_units=decimal(budget)))
        self.model.allocations[allocation].granted = budget

    @rule(
        allocation=allocations,
        type_=types,
        amount=st.sampled_from([0, 1, 4, 8, 10]),
        minutes=st.sampled_from([0, 0, 500, 3000]),
    )
    def change_a_grant(self, allocation, type_, amount, minutes):
        minutes = 0 if type_ == "memory" else minutes
        limits = {"amount": quantity(type_, amount), "minutes": minutes}
        self.site.call(ChangeGrant(allocation=allocation, resource=f"hpc/{type_}", **limits))
        self.model.allocations[allocation].at_once[type_] = amount
        self.model.allocations[allocation].minutes[type_] = minutes

    @rule(
        node=st.sampled_from(["root", *BUDGETS]), type_=types, most=st.sampled_from([0, 1, 8, 12])
    )
    def change_a_quota(self, node, type_, most):
        self.model.quota[node][type_] = most
        self.site.apply({"quota": quota_tree(self.model.quota)})

    @rule(span=spans)
    def let_time_pass(self, span):
        self.site.advance(seconds=span)
        self.model.now += span

    @rule()
    def restart(self):
        self.site.restart()

    @rule()
    def turn_to_the_other_authority(self):
        self.site, self.other_site = self.other_site, self.site

    def check(self):
        assert self.site.problems() == []
        assert self.other_site.problems() == []

    @invariant()
    def leases_agree(self):
        found = {lease.id: lease for lease in self.site.all(ListLeases(all=True))}
        assert found.keys() == self.model.leases.keys()
        for id_, lease in self.model.leases.items():
            self.expect_lease(found[id_], lease)

    @invariant()
    def balances_agree(self):
        for found in self.site.all(ListAllocations()):
            assert found.granted == self.model.allocations[found.name].granted
            assert found.charged == self.model.charged(found.name)
            assert found.held == self.model.held(found.name)
            assert found.available == self.model.available(found.name)

    def open_ids(self):
        leases = self.model.leases
        return [id_ for id_ in leases if leases[id_].state(self.model.now) != "ended"]

    def pick(self, pick):
        ids = self.open_ids()
        id_ = ids[pick % len(ids)]
        return id_, self.model.leases[id_]

    def answer(self, request):
        try:
            answer = self.site.call(request)
        except Refusal as refusal:
            answer = refusal
        self.seen[type(request).__name__, getattr(answer, "code", "granted")] += 1
        return answer

    def ask(self, allocation, shape, start, duration, dry_run):
        """With no start, at the earliest time."""
        term = {"start": iso(start) or "earliest", "duration": f"{duration}s"}
        return self.answer(
            CreateLease(allocation=allocation, dry_run=dry_run, **term, **fields_of(shape))
        )

    def parts_of(self, id_):
        placement = self.site.call(ShowPlacement(lease=id_)).placement
        sizes = {tuple(path.split("/")[2:]): size for path, size in placement.items()}
        return {
            part: Fraction(size, STORED_UNITS.get(part[1], 1))
            for part, size in sizes.items()
            if len(part) == 2
        }

    def lease(self, allocation, shape, start, duration, dry_run):
        answer = self.ask(allocation, shape, start, duration, dry_run)
        if not isinstance(answer, Refusal):
            self.accept(answer, allocation, shape, start, duration)
            return
        self.expect_refusal(answer, self.model.verdicts(allocation, shape, start, start + duration))
        offered = answer.details.get("earliest_start")
        self.expect_earliest(offered and seconds(offered), allocation, shape, start, duration)
        longest = answer.details.get("longest_seconds", 0)
        assert not self.model.allows(allocation, shape, start, start + longest + 1)
        self.try_remedies(answer, allocation, shape, start, duration)

    def accept(self, reply, allocation, shape, start, duration):
        # A dry run names its nodes, but not the GPUs in them.
        offered = [parts for parts in choices(shape) if nodes_of(parts) == set(reply.nodes)]
        holdings = [Holding(parts, start, start + duration) for parts in offered]
        allowed = [held for held in holdings if not self.model.objections(allocation, held)]
        if reply.id:
            parts = self.parts_of(reply.id)
            allowed = [held for held in allowed if held.parts == parts]
        assert allowed, f"{reply} should have been refused"
        lease = self.model.new_lease(allocation, allowed[0])
        self.expect_lease(reply, lease)
        if reply.id:
            self.model.leases[reply.id] = lease

    def try_remedies(self, refusal, allocation, shape, start, duration):
        details, remedies = refusal.details, []
        if "earliest_start" in details:
            remedies.append((shape, seconds(details["earliest_start"]), duration))
        if "longest_seconds" in details:
            remedies.append((shape, start, details["longest_seconds"]))
        if "fits" in details and refusal.code != "unsatisfiable":
            remedies.append((resized(shape, details["fits"]), start, duration))
        for shape, start, duration in remedies:
            quote = self.ask(allocation, shape, start, duration, dry_run=True)
            assert not isinstance(quote, Refusal), f"After “{refusal}” came “{quote}”"
            self.accept(quote, allocation, shape, int(quote.start.timestamp()), duration)

    def expect_refusal(self, refusal, verdicts):
        assert set() not in verdicts, f"There was no need for “{refusal}”"
        if verdicts:
            assert refusal.code in set().union(*verdicts)
        else:
            assert refusal.code in ("unsatisfiable", "term")

    def expect_earliest(self, found, allocation, shape, not_before, duration):
        earliest = self.model.earliest(allocation, shape, not_before, duration)
        # The earliest start is a search for room. It does not wait for a lower rate.
        if found is None and self.model.prices_change_after(not_before) and earliest is not None:
            sooner = (start for start in self.model.starts(not_before) if start < earliest)
            assert any(
                {"budget"} in self.model.verdicts(allocation, shape, start, start + duration)
                for start in sooner
            )
        else:
            assert found == earliest

    def expect_lease(self, found, lease):
        now = self.model.now
        assert found.state == lease.state(now)
        assert (found.start.timestamp(), found.end.timestamp()) == (lease.start, lease.end)
        assert (found.price, found.charged) == (lease.price, lease.charged(now))
        assert found.held == lease.price - lease.charged(now)
        if found.state != "ended":
            assert set(found.nodes) == nodes_of(lease.holding.parts)
            amounts = by_type(lease.holding.parts)
            assert found.amounts == {type_: float(amount) for type_, amount in amounts.items()}


def run_histories(new_location, histories, steps):
    """Gives the number of answers of each kind."""
    seen = Counter()
    chosen = settings(
        max_examples=histories,
        stateful_step_count=steps,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: History(new_location(), seen), settings=chosen)
    return seen


def test_every_answer_agrees_with_a_brute_force_model(new_location):
    seen = run_histories(new_location, histories=6, steps=40)

    assert {code for _, code in seen} >= {"granted", "busy", "budget", "grant", "quota"}


@pytest.mark.parametrize(
    "limit",
    [
        ChangeAllocation(allocation="tides", service_units=10),
        ChangeGrant(allocation="tides", resource="hpc/cpu", amount=8),
    ],
    ids=["budget", "grant"],
)
def test_a_limit_that_the_best_fit_breaks_is_met_on_other_nodes(blank_site, limit):
    """In the model's cluster the best fit is always the least of everything. Here it is not."""
    site = description({name: {} for name in ("root", *BUDGETS)})
    site["clusters"][0]["nodes"] = [
        {"names": "wide", "cpus": 16, "memory": "16GiB"},
        {"names": "deep", "cpus": 4, "memory": "256GiB"},
    ]
    blank_site.apply(site)
    blank_site.call(AddRate(resource="hpc/memory", rate=0))
    blank_site.call(limit)
    assert blank_site.lease(allocation="tides", on="deep", dry_run=True).nodes == ["deep"]
    assert blank_site.lease(allocation="tides", nodes=1).nodes == ["deep"]
