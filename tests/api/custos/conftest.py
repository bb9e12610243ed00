import httpx
import pytest

from tests.api.custos.client import Custos
from tests.servers import serving


@pytest.fixture
def custos(site):
    """A client of a real server on the small site."""
    with (
        serving(site.authority) as url,
        httpx.Client(base_url=url, trust_env=False, verify=False) as http,
    ):
        yield Custos(http, site)
