"""The application: every route that the server has."""

from functools import cache

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tenure.api import custos, errors, operations
from tenure.api.metrics import Metrics
from tenure.api.observing import Observer
from tenure.api.openapi import describe_api
from tenure.api.rate_limit import RateLimit
from tenure.authority import Authority
from tenure.web import app as web


def create_app(
    authority: Authority, *, access_log: bool = False, rate_limit: int | None = None
) -> Starlette:
    """`rate_limit` is in requests a minute, for each token or session."""
    limit = RateLimit(rate_limit) if rate_limit else None
    portal = web.Portal(authority, limit.count if limit else None)
    description, metrics = cache(describe_api), Metrics(authority)

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    # These two block, so Starlette runs them on a thread.
    def readiness(request: Request) -> Response:
        with errors.before_a_stranger():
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
            Route("/metrics", metrics.answer),
            Route("/openapi.json", openapi),
            *custos.routes(authority),
        ],
        middleware=[Middleware(Observer, logs=access_log)],
        exception_handlers=errors.HANDLERS,
    )
    app.router.redirect_slashes = False
    app.state.metrics = metrics
    app.state.rate_limit = limit
    return app
