"""The application: every route that the server has."""

from functools import cache

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tenure.api import custos, errors, operations
from tenure.api.openapi import describe_api
from tenure.authority import Authority


def create_app(authority: Authority) -> Starlette:
    description = cache(describe_api)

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
