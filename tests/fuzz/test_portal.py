import pytest
from markupsafe import Markup

from tenure.web.visit import Visit
from tests.fuzz.portal.requests import targets
from tests.fuzz.portal.run import Run

pytestmark = pytest.mark.services

# No back end is attached.
NEVER_SUCCEED = {"apply_plan", "lift_quarantine"}


def test_no_request_gets_a_server_error_or_turns_text_into_markup(new_location, tmp_path):
    run = Run(0, new_location, tmp_path)
    run.send_all(targets(), times=1)
    assert not run.findings, str(run.findings)
    # Otherwise forms might all be turned away at the door. Some find their subject removed.
    forms = {target.action for target in targets() if target.action} - NEVER_SUCCEED
    failed = forms - set(map(str, run.succeeded))
    assert len(failed) < len(forms) / 4, failed


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize(
    ("bug", "finding"),
    [(Markup, "text became markup"), (lambda text: text and text.split(",")[1], "IndexError")],
)
def test_a_planted_bug_is_found(bug, finding, new_location, tmp_path, monkeypatch):
    def typed(visit, name, *rest, real=Visit.typed):
        return (bug if name == "search" else str)(real(visit, name, *rest))

    monkeypatch.setattr(Visit, "typed", typed)
    run = Run(0, new_location, tmp_path)
    run.send_all([target for target in targets() if str(target) == "/portal/people"], times=15)
    assert any(finding in kind for kind in run.findings), str(run.findings)
