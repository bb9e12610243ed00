"""What the nodes have to offer during one term."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain, islice

from tenure.core.placement import bits
from tenure.core.placement.demand import Demand
from tenure.core.placement.offers import Offer, by_score
from tenure.core.placement.plan import Plan
from tenure.core.placement.policy import NODE_WEIGHT
from tenure.core.placement.shape import Count
from tenure.core.placement.usage import Usage
from tenure.core.placement.use import IDLE, Use
from tenure.core.placement.vertex import NODE

Claim = tuple[int, Use]

_RUNNERS_UP = 3  # How many more shared nodes than it needs best fit compares.


class Supply:
    """With no `usage`, nothing is held and nothing is down."""

    def __init__(self, plan: Plan, usage: Usage | None, start: int, end: int) -> None:
        self._layout = layout = plan.graph.layout
        self._policy, self._nearby = plan.policy, plan.nearby
        self._usage, self._start, self._end = usage, start, end
        self.usable = plan.allowed
        self.busy = self._shared = self._faulty = 0
        self._faults = plan.graph.faults if usage else {}
        if usage:
            taken, self._shared = usage.taken.during(start, end), usage.shared.during(start, end)
            self.busy = taken | self._shared
            self._faulty = plan.graph.faulty
            self.usable = bits.minus(self.usable, layout.beneath(taken) | plan.graph.down_elements)

    def use_of(self, number: int) -> Use:
        return self._usage.peak(number, self._start, self._end) if self._usage else IDLE

    def all_of(self, number: int) -> Use:
        """Fluxion's policies hold even what is down. A lease pays for what it holds."""
        template = self._layout.templates[number]
        if self._policy.best_fit and number in self._faults:
            return template.within(template.whole, ~self._faults[number])
        return template.whole

    def in_order(self, elements: int, type_: str) -> Iterable[int]:
        """Elements of one type, in the order of the policy."""
        layout, sign = self._layout, self._policy.sign
        if sign and type_ not in layout.ids_ascend:
            return sorted(bits.members(elements), key=lambda n: sign * layout.vertices[n].id)
        return bits.descending(elements) if sign < 0 else bits.members(elements)

    def _candidates(self, demand: Demand, scope: int) -> tuple[int, int]:
        """The nodes that are as good as new and serve, and those that must be looked at."""
        scope &= self.usable
        if demand.needs_idle:
            scope, worn = bits.minus(scope, self._shared), self._faulty
        else:
            worn = self._shared | self._faulty
        if not worn:
            return scope & demand.serving_idle, 0
        doubtful = scope & worn & demand.serving
        if doubtful and self._usage:
            misfits = demand.misfits.timeline(self._usage.horizon).during(self._start, self._end)
            doubtful = bits.minus(doubtful, misfits)
        return bits.minus(scope, worn) & demand.serving_idle, doubtful

    def _look_at(self, demand: Demand, number: int) -> list[Offer[Use]]:
        template, down = self._layout.templates[number], self._faults.get(number, 0)
        offers = demand.offers(template, self.use_of(number), down)
        if not offers and demand.is_steady and self._usage:
            for start, end, use in self._usage.steps(number, self._start, self._end):
                if not demand.offers(template, use, down):
                    demand.misfits.learn(number, start, end)
                    break
        return offers

    def _nodes(
        self, demand: Demand, fresh: int, doubtful: int, type_: str
    ) -> Iterator[tuple[int, list[Offer[Use]]]]:
        """Each node that offers anything, in the order of the policy."""
        if self._policy.best_fit:
            groups = [nodes & tier for tier in self._layout.tiers for nodes in (doubtful, fresh)]
        else:
            groups = [fresh | doubtful] if self._policy.sign else [doubtful, fresh]
        templates = self._layout.templates
        for nodes in groups:
            worn = nodes & doubtful
            for number in self.in_order(nodes, type_):
                if not (worn and worn >> number & 1):
                    yield number, demand.when_idle[templates[number]]
                elif offers := self._look_at(demand, number):
                    yield number, offers

    def nodes(self, demand: Demand, scope: int, type_: str) -> Iterator[Offer[Claim]]:
        """The nodes themselves, as offers."""
        for number, offers in self._nodes(demand, *self._candidates(demand, scope), type_):
            score = self._policy.sign * (self._layout.vertices[number].id + 1)
            yield Offer(score, 1, ((number, offers[0].parts[0]),))

    def choose_nodes(
        self, demand: Demand, scope: int, type_: str, count: Count
    ) -> list[Claim] | None:
        fresh, doubtful = self._candidates(demand, scope)
        available = (fresh | doubtful).bit_count()
        if available < count.min:
            return None
        if doubtful and count.max > count.min:
            fitting = self._nodes(demand, fresh, doubtful, type_)
            available = sum(1 for _ in islice(fitting, count.max))
        wanted = count.largest(available)
        if self._policy.best_fit:
            claims = self._best_fit(demand, fresh, doubtful, wanted)
        elif doubtful:
            nodes = islice(self._nodes(demand, fresh, doubtful, type_), wanted)
            claims = [(number, offers[0].parts[0]) for number, offers in nodes]
        else:
            claims = self._fresh_claims(demand, islice(self.in_order(fresh, type_), wanted))
        return claims if wanted and len(claims) == wanted else None

    def _fresh_claims(self, demand: Demand, numbers: Iterable[int]) -> list[Claim]:
        templates, offers = self._layout.templates, demand.when_idle
        return [(number, offers[templates[number]][0].parts[0]) for number in numbers]

    def _best_fit(self, demand: Demand, fresh: int, doubtful: int, wanted: int) -> list[Claim]:
        """The least valuable nodes; of equals, the fullest; and then those that lie together."""
        claims: list[Claim] = []
        for tier in self._layout.tiers:
            if worn := doubtful & tier:
                claims += self._fullest(demand, worn, wanted - len(claims))
            if len(claims) < wanted and (nodes := fresh & tier):
                claims += self._fresh_claims(
                    demand, self._nearby.choose(nodes, wanted - len(claims))
                )
            if len(claims) == wanted:
                break
        return claims

    def _fullest(self, demand: Demand, nodes: int, wanted: int) -> list[Claim]:
        looked_at = ((number, self._look_at(demand, number)) for number in bits.members(nodes))
        fitting = ((offers[0].score, n, offers[0].parts[0]) for n, offers in looked_at if offers)
        best = sorted(islice(fitting, wanted + _RUNNERS_UP))[:wanted]
        return [(number, claim) for _, number, claim in best]

    def insides(self, demand: Demand, scope: int) -> Iterable[Offer[Claim]]:
        """What the nodes offer of their contents, the best first."""
        fresh, doubtful = self._candidates(demand, scope)
        if not self._policy.sign:
            nodes = self._nodes(demand, fresh, doubtful, NODE)
            return (self._from(number, offer) for number, offers in nodes for offer in offers)
        worn = (self._from(n, o) for n in bits.members(doubtful) for o in self._look_at(demand, n))
        streams: list[Iterable[Offer[Claim]]] = [sorted(worn, key=by_score)]
        for template, offers in demand.when_idle.items():
            if alike := fresh & self._layout.set_of_templates((template,)):
                streams += [self._each(alike, template.type, offer) for offer in offers]
        return merge(*streams, key=by_score)

    def most_inside(self, demand: Demand, scope: int) -> int:
        """The sum of the sizes of `insides`, without making an offer for each node."""
        fresh, doubtful = self._candidates(demand, scope)
        worn = chain.from_iterable(self._look_at(demand, n) for n in bits.members(doubtful))
        return sum(offer.size for offer in worn) + sum(
            (fresh & self._layout.set_of_templates((template,))).bit_count()
            * sum(offer.size for offer in offers)
            for template, offers in demand.when_idle.items()
        )

    def _each(self, nodes: int, type_: str, offer: Offer[Use]) -> Iterator[Offer[Claim]]:
        return (self._from(number, offer) for number in self.in_order(nodes, type_))

    def _from(self, number: int, offer: Offer[Use]) -> Offer[Claim]:
        score, node = offer.score, self._layout.vertices[number]
        if self._policy.node_first and node.type == NODE:
            score += self._policy.sign * offer.weight * NODE_WEIGHT * (node.id + 1)
        return placed(number, offer, score)


def placed(number: int, offer: Offer[Use], score: int) -> Offer[Claim]:
    """What is offered inside an element, as an offer of the graph's."""
    if cut := offer.cut:
        return Offer(score, offer.size, (), cut=lambda *at: tuple((number, u) for u in cut(*at)))
    return Offer(score, offer.size, ((number, offer.parts[0]),))
