"""What a page is: an address, a way to show it, and the forms that are posted back to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from starlette.responses import RedirectResponse, Response

from tenure.core.refusal import Refusal, invalid
from tenure.web.visit import Visit

Show = Callable[[Visit], Response]
# Gives the address to go on to, or a page to show instead, or else the operation's reply.
Run = Callable[[Visit], object]


class Action(NamedTuple):
    run: Run
    done: str
    previews: bool


@dataclass(frozen=True)
class Page:
    path: str
    # The menu's entry under which it stands.
    section: str
    show: Show
    actions: dict[str, Action] = field(default_factory=dict)

    def action(self, done: str, *, previews: bool = False) -> Callable[[Run], Run]:
        """A form, named like the function. One that `previews` is a dry run until confirmed."""

        def add(run: Run) -> Run:
            self.actions[run.__name__] = Action(run, done, previews)
            return run

        return add

    def answer(self, visit: Visit, is_post: bool) -> Response:
        try:
            # The operations decide who may do what. This only spares others a page of refusals.
            if self.path.startswith("/admin/") and not visit.is_admin:
                raise Refusal("forbidden", "This page is for administrators.")
            return (self._act(visit) if is_post else None) or self.show(visit)
        except Refusal as refusal:
            visit.refusal = None
            visit.refuse(refusal)
            return visit.show("refused.html")

    def _act(self, visit: Visit) -> Response | None:
        """None if the page is to be shown again, with a refusal or a preview."""
        if not (action := self.actions.get(visit.action)):
            raise invalid("This page has no such form.")
        visit.is_preview = action.previews and "confirmed" not in visit.form
        try:
            outcome = action.run(visit)
        except Refusal as refusal:
            visit.refuse(refusal)
            return None
        if isinstance(outcome, Response):
            return outcome
        if visit.is_preview:
            visit.preview = outcome
            return None
        address = outcome if isinstance(outcome, str) else visit.here()
        return RedirectResponse(
            f"{address}{'&' if '?' in address else '?'}done={visit.action}", 303
        )


def page(path: str, section: str) -> Callable[[Show], Page]:
    return lambda show: Page(path, section, show)
