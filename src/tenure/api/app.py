"""The application: every route that the server has."""

from functools import cache

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tenure.api import custos, errors, operations
from tenure.api.openapi import describe_api
from tenure.authority import Authority
from tenure.web import app as web


def create_app(authority: Authority) -> Starlette:
    description, portal = cache(describe_api), web.Portal(authority)

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    # These two block, so Starlette runs them on a thread.
    def readiness(request: Request) -> Response:
        authority.ping()
        return JSONResponse({"status": "ok"})

    def openapi(request: Request) -> Response:
        return JSONResponse(description())

    app = Starlette(
        routes=[
            # Routes are tried in turn, and these are few.
            *(Route(path, portal) for path in web.PATHS),
            *operations.routes(authority),
            Route("/healthz", health),
            Route("/readyz", readiness),
            Route("/openapi.json", openapi),
            *custos.routes(authority),
        ],
        exception_handlers=errors.HANDLERS,
    )
    app.router.redirect_slashes = False
    return app
