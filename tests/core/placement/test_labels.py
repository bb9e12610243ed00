from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.placement import Calendar, Graph, Label, NodeGroup, Placement, Pool, Shape
from tenure.core.placement.shape import Entry

TAGS = Pool("tags", "vlan", "5-6,9")
NODE = Shape.of_nodes(1, None).entries


def asking(pool, *values, nodes=()):
    return Shape((*nodes, *(Entry.of_label(Label(pool.type, pool.name, v)) for v in values)))


def values(placement):
    return sorted(label.value for label in placement.labels)


def test_the_far_end_of_a_vast_range_is_held_like_any_label():
    pool = Pool("six", "address", "2001:db8::/32")
    assert pool.size == 2**96 - 2
    calendar = Calendar(Graph.of_nodes([], pools=[pool]))
    last = "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff"
    placement = calendar.place(asking(pool, "", last), 0, 10)
    assert values(placement) == ["2001:db8::2/32", f"{last}/32"]
    calendar.hold(Placement.from_document(placement.to_document()), 0, 10)
    assert calendar.earliest(asking(pool, last), 0, 5)[0] == 10
    assert values(calendar.place(asking(pool, ""), 0, 10)) == ["2001:db8::3/32"]


def test_a_subnets_machines_get_neither_its_gateway_nor_its_broadcast_address():
    subnet = Label("subnet", "any", "10.0.0.8/29")
    hosts = [subnet.host(position) for position in range(6)]
    assert (subnet.gateway, hosts[0], hosts[4:]) == (
        "10.0.0.9",
        "10.0.0.10/29",
        ["10.0.0.14/29", None],
    )


requests = st.tuples(
    st.lists(st.sampled_from(["", "", "5", "9"]), min_size=1, max_size=2),
    st.booleans(),
    st.integers(0, 8),
    st.integers(1, 5),
    st.booleans(),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(requests, max_size=12))
def test_the_earliest_start_is_the_one_that_trying_every_second_finds(history):
    calendar = Calendar(Graph.of_nodes([NodeGroup(["n1"], {"cpu": 1000})], pools=[TAGS]))
    held = []

    def fits(asked, with_node, start, end):
        others = [placement for placement, since, to in held if since < end and start < to]
        free = {"5", "6", "9"} - {value for other in others for value in values(other)}
        named = [value for value in asked if value]
        has_labels = len(asked) <= len(free) and len(named) == len(free.intersection(named))
        return has_labels and not (with_node and any(other.nodes for other in others))

    for asked, with_node, after, length, frees_oldest in history:
        if frees_oldest and held:
            calendar.free(*held.pop(0))
        starts = (t for t in range(after, 80) if fits(asked, with_node, t, t + length))
        found = calendar.earliest(asking(TAGS, *asked, nodes=NODE * with_node), after, length)
        assert (found and found[0]) == next(starts, None)
        if found:
            start, placement = found
            assert len(values(placement)) == len(asked)
            assert set(asked) - {""} <= set(values(placement))
            assert fits(values(placement), with_node, start, start + length)
            assert calendar.free_until(placement, start) >= start + length
            held.append((placement, start, start + length))
            calendar.hold(*held[-1])
