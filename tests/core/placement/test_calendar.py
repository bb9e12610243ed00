import random

from tenure.core.placement import FOREVER, Calendar, Graph
from tests.core.placement.machines import cpus, group, racks, shape, take, whole


def calendar_of(names):
    return Calendar(Graph.of_nodes([group(names)]))


def test_terms_are_half_open():
    calendar = calendar_of("n1")
    take(calendar, whole(1), 100, 200)
    assert calendar.place(whole(1), 0, 100)
    assert calendar.place(whole(1), 200, FOREVER)
    assert calendar.place(whole(1), 0, 101) is None


def test_what_is_taken_at_the_horizon_is_not_free_before_it():
    calendar = calendar_of("n1")
    calendar.forget_before(100)
    placement = take(calendar, whole(1), 100, 200)
    assert calendar.free_until(placement, 90) == 90


def test_the_earliest_start_is_in_the_first_hole_that_is_long_enough():
    calendar = calendar_of("n[1-2]")
    for start, end in [(0, 100), (130, 200), (260, 300)]:
        take(calendar, whole(1), start, end)
    assert calendar.earliest(whole(2), 0, 30)[0] == 100
    assert calendar.earliest(whole(2), 0, 31)[0] == 200
    assert calendar.earliest(whole(2), 0, FOREVER)[0] == 300
    assert calendar.earliest(whole(2), 0, 31, latest_start=199) is None


def test_a_shared_node_has_room_as_soon_as_one_sharer_ends():
    calendar = calendar_of("n1")
    take(calendar, cpus(4), 0, FOREVER)
    take(calendar, cpus(3), 0, 50)
    assert calendar.earliest(cpus(4), 0, 1000)[0] == 50
    assert calendar.earliest(cpus(5), 0, 1000) is None
    assert calendar.next_change(0) == 50
    assert calendar.next_change(50) is None


def test_of_two_holds_that_overlap_freeing_one_leaves_the_other():
    calendar = calendar_of("n1")
    placement = take(calendar, whole(1), 0, 100)
    calendar.hold(placement, 50, 150)
    calendar.free(placement, 0, 100)
    assert calendar.place(whole(1), 0, 50)
    assert calendar.earliest(whole(1), 50, 1)[0] == 150


def test_a_node_that_was_too_full_is_tried_again_once_something_is_freed():
    calendar = calendar_of("n1")
    take(calendar, cpus(2))
    placement = take(calendar, cpus(6))
    assert calendar.place(cpus(1), 0, 100) is None
    calendar.free(placement, 40, 100)
    assert calendar.earliest(cpus(1), 0, 10)[0] == 40


def test_a_placement_is_free_until_there_is_too_little_left_for_it():
    calendar = calendar_of("n1")
    placement = take(calendar, cpus(4), 0, 100)
    take(calendar, cpus(4), 150, 400)
    assert calendar.free_until(placement, 100) == FOREVER
    take(calendar, cpus(1), 300, 400)
    assert calendar.free_until(placement, 100) == 300
    assert calendar.free_until(placement, 350) == 350


def test_a_node_is_free_until_its_rack_is_taken():
    calendar = Calendar(racks())
    placement = take(calendar, cpus(1), 0, 100)
    calendar.hold(calendar.graph.placement_of(["/cluster0/rack1"]), 500, 600)
    assert calendar.free_until(placement, 100) == 500


def test_down_nodes_make_a_shape_wait_for_ever_but_not_unsatisfiable():
    calendar = Calendar(racks().with_status(["/cluster0/rack0"], up=False))
    assert calendar.earliest(shape("node:3!"), 0, 10) is None
    assert calendar.ideal(shape("node:3!"))
    assert calendar.ideal(shape("node:5!")) is None


def test_a_calendar_that_forgets_and_learns_answers_like_one_just_loaded():
    chance, calendar, holds = random.Random(1), calendar_of("n[1-3]"), []
    for now in range(0, 1200, 4):
        calendar.forget_before(now)
        holds = [hold for hold in holds if hold[2] > now]
        if len(holds) > 12:
            calendar.free(*holds.pop(chance.randrange(len(holds))))
        fresh = Calendar(calendar.graph)
        for hold in holds:
            fresh.hold(*hold)
        wanted = chance.choice([whole(1), cpus(2), cpus(3), cpus(5), cpus(3, nodes=2)])
        question = wanted, now + chance.choice([0, 0, 30]), chance.randint(1, 90)
        start, placement = calendar.earliest(*question)
        assert (start, placement) == fresh.earliest(*question)
        holds.append((placement, start, start + question[2]))
        calendar.hold(*holds[-1])
