"""Every page behind sign-in. Each module here declares those of one subject."""

import importlib
import pkgutil
from collections.abc import Mapping

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from tenure.authority import Authority
from tenure.web.page import Page
from tenure.web.rendering import ROOT, STATIC
from tenure.web.sessions import Visitor, admit, visitor_of
from tenure.web.signing_in import LINKED
from tenure.web.visit import Visit


def all_pages() -> list[Page]:
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    return [
        value for module in modules for value in vars(module).values() if isinstance(value, Page)
    ]


def routes(authority: Authority) -> list[BaseRoute]:
    pages = all_pages()
    done = {name: action.done for page in pages for name, action in page.actions.items()}
    done[LINKED] = "Your identity is linked. Next time, sign in with it."
    return [
        Route("/", lambda request: RedirectResponse(ROOT)),
        Mount(f"{ROOT}/static", _Static(directory=STATIC)),
        *(_route(authority, page, done) for page in pages),
    ]


def _route(authority: Authority, page: Page, done: Mapping[str, str]) -> Route:
    def answer(request: Request, sender: Visitor | None) -> Response:
        visit = Visit(authority, request, sender or visitor_of(request), page.section)
        visit.done = done.get(visit.typed("done"))
        return page.answer(visit, is_post=bool(sender))

    async def serve(request: Request) -> Response:
        sender = await admit(request) if request.method == "POST" else None
        return await run_in_threadpool(answer, request, sender)

    return Route(ROOT + page.path, serve, methods=["GET", "POST"] if page.actions else ["GET"])


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # A file's address changes when the file does.
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response
