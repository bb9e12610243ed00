import pytest

from tenure.connectors.mail import Mailer
from tests.labs.smtp import MailServer


class Post:
    """The site's mail, sent when the test says so."""

    def __init__(self, site):
        self.site, self.server = site, MailServer()
        users = [{"name": n, "email": f"{n}@example.org"} for n in ("admin", "ana", "ben", "cho")]
        site.apply({"users": users, "portal": {"url": "https://tenure.example.org"}})
        self.configure()

    def configure(self, **settings):
        usual = {"host": "127.0.0.1", "port": self.server.port, "security": "none"}
        self.site.apply({"mail": usual | {"sender": "Tenure <tenure@example.org>"} | settings})

    def turn(self):
        Mailer(self.site.authority).take_turn()

    def collect(self):
        """What arrives over the next minutes, by user. Nobody gets two messages."""
        self.turn()
        self.site.advance(minutes=2)
        self.turn()
        arrived = self.server.take()
        by_user = {address.removesuffix("@example.org"): message for (address,), message in arrived}
        assert len(by_user) == len(arrived)
        return by_user

    def subjects(self):
        return {user: m["Subject"].removeprefix("[Tenure] ") for user, m in self.collect().items()}

    def text_to(self, user):
        return self.collect()[user].get_content().replace("\r\n", "\n")


@pytest.fixture
def post_without_server(site):
    return Post(site)


@pytest.fixture
def post(post_without_server):
    with post_without_server.server.running():
        yield post_without_server
