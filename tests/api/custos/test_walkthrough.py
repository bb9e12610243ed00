from tests.api.custos.walkthrough import ROUTE_COUNT, STEPS, Client


def test_a_client_of_custos_gets_what_it_expects_from_every_route(url, token):
    client = Client(url, token)
    for step in STEPS:
        step(client)
        assert client.failures == []
    assert len(client.routes) == ROUTE_COUNT
