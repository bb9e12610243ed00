from tests.labs.browser import link_for
from tests.servers import serving
from tests.web.visitors import Visitor


def test_with_no_timer_running_the_command_the_api_and_the_portal_all_say_expired(
    site, shell, monkeypatch
):
    site.advance(days=310)
    with serving(site.authority) as url, Visitor(url) as browser:
        monkeypatch.setenv("TENURE_URL", url)
        monkeypatch.setenv("TENURE_TOKEN", site.token("ana"))
        assert "expired" in shell("balance tides")
        assert shell.json("allocation show tides")["state"] == "expired"
        browser.get(link_for(site.authority, "ana"))
        assert ">Expired<" in browser.get("/portal/allocations/tides").text
