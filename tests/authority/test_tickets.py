from tenure import RedeemLease, ReleaseLease
from tests.site import asking, at


def test_a_ticket_holds_hardware_and_budget_but_does_not_start(site):
    ticket = site.lease(on="n1", ticket=True)
    site.advance(minutes=10)
    shown = site.show(ticket)
    assert (shown.state, shown.redeem_by, shown.charged) == ("reserved", at(9, 15), 0)
    assert site.balance().held == 8
    assert site.refusal(asking(on="n1")).code == "busy"


def test_an_unredeemed_ticket_lapses_and_costs_nothing(site):
    ticket = site.lease(on="n1", ticket=True)
    site.advance(minutes=15)
    assert (site.show(ticket).end_reason, site.balance().available) == ("lapsed", 1000)
    assert site.refusal(RedeemLease(lease=ticket.id)).code == "conflict"
    assert site.lease(on="n1").state == "active"


def test_a_short_ticket_lapses_at_its_end(site):
    ticket = site.lease(nodes=1, ticket=True, duration="5s")
    site.advance(seconds=5)
    assert site.show(ticket).end_reason == "lapsed"


def test_a_ticket_redeemed_in_its_term_is_charged_from_then(site):
    ticket = site.lease(nodes=1, ticket=True)
    site.advance(minutes=6)
    lease = site.call(RedeemLease(lease=ticket.id))
    assert (lease.state, lease.end, float(lease.price)) == ("active", at(10), 7.2)
    site.advance(hours=1)
    assert float(site.balance().charged) == 7.2


def test_a_ticket_redeemed_early_starts_on_time(site):
    ticket = site.lease(nodes=1, ticket=True, start="+2h")
    assert site.call(RedeemLease(lease=ticket.id)).state == "reserved"
    site.advance(hours=2, minutes=30)
    assert (site.show(ticket).state, site.show(ticket).charged) == ("active", 4)


def test_redeeming_again_changes_nothing(site):
    ticket = site.lease(nodes=1, ticket=True)
    first = site.call(RedeemLease(lease=ticket.id))
    assert site.call(RedeemLease(lease=ticket.id)) == first


def test_a_ticket_given_back_costs_nothing(site):
    ticket = site.lease(nodes=2, ticket=True)
    site.advance(minutes=5)
    site.call(ReleaseLease(lease=ticket.id, nodes=ticket.nodes[0]))
    site.advance(minutes=5)
    assert site.call(ReleaseLease(lease=ticket.id)).price == 0
    assert site.balance().available == 1000


def test_a_ticket_cannot_queue(site):
    assert site.refusal(asking(nodes=1, ticket=True, queue=True)).code == "invalid"
