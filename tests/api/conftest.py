import httpx
import pytest

from tenure.authority import LOCAL, Authority
from tenure.contract.site import ApplySite
from tenure.contract.users import CreateToken
from tenure.formats.documents import load_yaml
from tests.cli.shell import SITE
from tests.servers import serving


@pytest.fixture
def token(authority):
    return authority.call(CreateToken(user="admin"), LOCAL).token


@pytest.fixture
def authority(location):
    with Authority(location) as authority:
        authority.call(ApplySite.parse({"site": load_yaml(SITE)}), LOCAL)
        yield authority


@pytest.fixture
def url(authority):
    with serving(authority) as url:
        yield url


@pytest.fixture
def http(url, token):
    """Plain HTTP to a real server, as the administrator."""
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False) as http:
        yield http
