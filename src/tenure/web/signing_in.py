"""The pages that begin and end a session."""

import re
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from tenure.authority import sessions
from tenure.authority.access import Session
from tenure.authority.writing import Writing
from tenure.contract.settings import PortalSettings
from tenure.core.refusal import Refusal
from tenure.core.times import MINUTE
from tenure.web.cookies import Cookie, derived, matches
from tenure.web.oidc import Flow
from tenure.web.rendering import render
from tenure.web.sessions import SESSION_COOKIE, admit, authority_of, settings_for

HOME = "/portal"
SIGN_IN = "/portal/sign-in"
# Like a form's name, it picks a message of success.
LINKED = "link_identity"
_BEGIN = SIGN_IN + "/oidc"
_CALLBACK = SIGN_IN + "/callback"
_REMEMBER = SIGN_IN + "/remember"
_FLOW_COOKIE = "tenure-flow"
_FLOW_SECONDS = 15 * MINUTE
_OWN_PAGE = re.compile(r"/portal(?!/sign-)([/?][!-~]{0,1000})?")

T = TypeVar("T")


def routes() -> list[Route]:
    return [
        Route(SIGN_IN, _offer),
        Route(sessions.LINK_PATH + "{secret:path}", _follow_link),
        Route(_REMEMBER, _offer_to_link),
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
    settings, secret = await settings_for(request), request.path_params["secret"]

    async def redeem() -> Session:
        return await _write(request, lambda tx: sessions.redeem_link(tx, secret))

    try:
        return await _attempt(request, settings, redeem, _REMEMBER if settings.oidc else HOME)
    except Refusal as refusal:
        return _page(settings, HOME, refusal.message)


async def _offer_to_link(request: Request) -> Response:
    visitor = await admit(request)
    session, provider = visitor.credentials, visitor.settings.oidc
    if not provider or not await run_in_threadpool(
        authority_of(request).read, lambda tx: sessions.may_link(tx, session, provider.issuer)
    ):
        return RedirectResponse(HOME, 303)
    return render(
        "sign_in/remember.html",
        banner=visitor.banner,
        user=visitor.user,
        provider=provider.name,
        provider_link=f"{_BEGIN}?consent={_consent(session)}",
    )


async def _go_to_provider(request: Request) -> Response:
    settings, secret = await settings_for(request), secrets.token_urlsafe(32)
    wanted = _own_page(request.query_params.get("next"))
    consent = request.query_params.get("consent", "")[:100]
    response = RedirectResponse(await _flow(settings, secret).first_url(), 303)
    kept = urlencode({"secret": secret, "next": wanted, "consent": consent})
    Cookie.named(_FLOW_COOKIE, request, settings).set(response, quote(kept), _FLOW_SECONDS)
    return response


async def _return_from_provider(request: Request) -> Response:
    settings = await settings_for(request)
    cookie = Cookie.named(_FLOW_COOKIE, request, settings)
    kept = dict(parse_qsl(unquote(cookie.read(request))))
    session = Session(Cookie.named(SESSION_COOKIE, request, settings).read(request))
    is_linking = matches(kept.get("consent"), _consent(session))

    async def confirm() -> Session:
        vouched = await _flow(settings, kept.get("secret", "")).finish(request.query_params)
        if is_linking:
            return await _write(request, lambda tx: sessions.link_subject(tx, session, vouched))
        return await _write(request, lambda tx: sessions.admit_subject(tx, vouched))

    wanted = f"{HOME}?done={LINKED}" if is_linking else _own_page(kept.get("next"))
    try:
        response = await _attempt(request, settings, confirm, wanted)
    except Refusal as refusal:
        if is_linking:
            response = _not_linked(settings, refusal.message)
        else:
            response = _page(settings, wanted, refusal.message)
    cookie.clear(response)
    return response


async def _sign_out(request: Request) -> Response:
    visitor = await admit(request)
    await _write(request, lambda tx: sessions.end_session(tx, visitor.credentials))
    response = RedirectResponse(SIGN_IN, 303)
    Cookie.named(SESSION_COOKIE, request, visitor.settings).clear(response)
    return response


async def _attempt(
    request: Request, settings: PortalSettings, prove: Callable[[], Awaitable[Session]], wanted: str
) -> Response:
    with request.app.state.attempts.by(request.client.host if request.client else ""):
        session = await prove()
    cookie = Cookie.named(SESSION_COOKIE, request, settings)
    if replaced := cookie.read(request):
        await _write(request, lambda tx: sessions.end_session(tx, Session(replaced)))
    response = RedirectResponse(wanted, 303)
    cookie.set(response, session.secret)
    return response


async def _write(request: Request, decide: Callable[[Writing], T]) -> T:
    return await run_in_threadpool(authority_of(request).write, decide)


def _consent(session: Session) -> str:
    """Shows that the user asked to link an identity, and was not sent by another site."""
    return derived(session.secret, "link")


def _page(settings: PortalSettings, wanted: str, failure: str | None = None) -> Response:
    return render(
        "sign_in/offer.html",
        403 if failure else 200,
        banner=settings.banner,
        provider=settings.oidc and settings.oidc.name,
        provider_link=f"{_BEGIN}?{urlencode({'next': wanted})}",
        failure=failure,
    )


def _not_linked(settings: PortalSettings, message: str) -> Response:
    """The visitor is still signed in, so this offers no sign-in."""
    heading = "Your identity was not linked"
    return render(
        "sign_in/problem.html", 403, banner=settings.banner, heading=heading, message=message
    )


def _flow(settings: PortalSettings, secret: str) -> Flow:
    if not settings.oidc:
        raise HTTPException(404)
    return Flow(settings.oidc, f"{settings.url}{_CALLBACK}", secret)


def _own_page(wanted: str | None) -> str:
    """Never another site's, or a link to the portal could lead anywhere."""
    return wanted if wanted and _OWN_PAGE.fullmatch(wanted) else HOME
