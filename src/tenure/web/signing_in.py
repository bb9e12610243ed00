"""The pages that begin and end a session."""

import re
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import quote, unquote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from tenure.authority import sessions
from tenure.authority.access import Session
from tenure.contract.settings import PortalSettings
from tenure.core.refusal import Refusal
from tenure.core.times import MINUTE
from tenure.web.cookies import Cookie
from tenure.web.oidc import Flow
from tenure.web.rendering import render
from tenure.web.sessions import SESSION_COOKIE, admit, authority_of, settings_for

HOME = "/portal"
SIGN_IN = "/portal/sign-in"
_BEGIN = SIGN_IN + "/oidc"
_CALLBACK = SIGN_IN + "/callback"
_FLOW_COOKIE = "tenure-flow"
_FLOW_SECONDS = 15 * MINUTE
_OWN_PAGE = re.compile(r"/portal(?!/sign-)([/?][!-~]{0,1000})?")


def routes() -> list[Route]:
    return [
        Route(SIGN_IN, _offer),
        Route(sessions.LINK_PATH + "{secret:path}", _follow_link),
        Route(_BEGIN, _go_to_provider),
        Route(_CALLBACK, _return_from_provider),
        Route("/portal/sign-out", _sign_out, methods=["POST"]),
    ]


def to_sign_in(request: Request) -> Response:
    """Afterwards the visitor gets the page that they asked for."""
    path, query = request.scope["raw_path"], request.scope["query_string"]
    wanted = (path + b"?" + query if query else path).decode("latin-1")
    returns = request.method == "GET" and _own_page(wanted) != HOME
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': wanted})}" if returns else SIGN_IN, 303)


async def _offer(request: Request) -> Response:
    return _page(await settings_for(request), _own_page(request.query_params.get("next")))


async def _follow_link(request: Request) -> Response:
    if request.method == "HEAD":
        return Response()  # A program that only checks the link must not use it up.
    secret, write = request.path_params["secret"], authority_of(request).write

    async def redeem() -> Session:
        return await run_in_threadpool(write, lambda tx: sessions.redeem_link(tx, secret))

    return await _attempt(request, await settings_for(request), redeem, HOME)


async def _go_to_provider(request: Request) -> Response:
    settings, secret = await settings_for(request), secrets.token_urlsafe(32)
    wanted = _own_page(request.query_params.get("next"))
    response = RedirectResponse(await _flow(settings, secret).first_url(), 303)
    cookie = Cookie.named(_FLOW_COOKIE, request, settings)
    cookie.set(response, f"{secret}.{quote(wanted, safe='')}", _FLOW_SECONDS)
    return response


async def _return_from_provider(request: Request) -> Response:
    settings, write = await settings_for(request), authority_of(request).write
    cookie = Cookie.named(_FLOW_COOKIE, request, settings)
    secret, _, wanted = cookie.read(request).partition(".")

    async def confirm() -> Session:
        vouched = await _flow(settings, secret).finish(request.query_params)
        return await run_in_threadpool(write, lambda tx: sessions.admit_subject(tx, *vouched))

    response = await _attempt(request, settings, confirm, _own_page(unquote(wanted)))
    cookie.clear(response)
    return response


async def _sign_out(request: Request) -> Response:
    visitor = await admit(request)
    await _end(request, visitor.credentials)
    response = RedirectResponse(SIGN_IN, 303)
    Cookie.named(SESSION_COOKIE, request, visitor.settings).clear(response)
    return response


async def _attempt(
    request: Request, settings: PortalSettings, prove: Callable[[], Awaitable[Session]], wanted: str
) -> Response:
    try:
        with request.app.state.attempts.by(request.client.host if request.client else ""):
            session = await prove()
    except Refusal as refusal:
        return _page(settings, wanted, refusal.message)
    cookie = Cookie.named(SESSION_COOKIE, request, settings)
    if replaced := cookie.read(request):
        await _end(request, Session(replaced))
    response = RedirectResponse(wanted, 303)
    cookie.set(response, session.secret)
    return response


async def _end(request: Request, session: Session) -> None:
    await run_in_threadpool(
        authority_of(request).write, lambda tx: sessions.end_session(tx, session)
    )


def _page(settings: PortalSettings, wanted: str, failure: str | None = None) -> Response:
    return render(
        "sign_in/offer.html",
        403 if failure else 200,
        banner=settings.banner,
        provider=settings.oidc and settings.oidc.name,
        provider_link=f"{_BEGIN}?{urlencode({'next': wanted})}",
        failure=failure,
    )


def _flow(settings: PortalSettings, secret: str) -> Flow:
    if not settings.oidc:
        raise HTTPException(404)
    return Flow(settings.oidc, f"{settings.url}{_CALLBACK}", secret)


def _own_page(wanted: str | None) -> str:
    """Never another site's, or a link to the portal could lead anywhere."""
    return wanted if wanted and _OWN_PAGE.fullmatch(wanted) else HOME
