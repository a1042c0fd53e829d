"""Who may use the web server. Submitting a job is running code, so it is closed by default."""

import asyncio
import hashlib
import hmac
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from minihadoop.common.config import Config
from minihadoop.common.config.web import browser_key
from minihadoop.common.peers import is_own_user
from minihadoop.gateways.errors import RemoteError, is_api
from minihadoop.hdfs.java_errors import ACCESS_CONTROL

# No other site may frame, embed or sniff what we serve.
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
_COOKIE_AGE_S = 30 * 24 * 3600


def guard(app: web.Application, config: Config, *, open_paths: Collection[str]) -> None:
    """Put every route of `app` behind the access rules. Those in `open_paths` need no sign-in."""
    app.middlewares.append(_Gate(config, open_paths).middleware())
    app.on_response_prepare.append(_add_headers)


class _Gate:
    def __init__(self, config: Config, open_paths: Collection[str]) -> None:
        self._token = config.read_token()
        self._key = browser_key(self._token)
        # Browsers share cookies between ports, so each cluster's has a name of its own.
        self._cookie = f"minihadoop-{hashlib.sha256(self._key.encode()).hexdigest()[:8]}"
        self._trusts_everyone = config.auth == "simple"
        names = ("localhost", config.web.host, *config.web.allowed_hosts)
        self._hosts = {name.lower() for name in names}
        self._open_paths = open_paths
        self._owned: WeakKeyDictionary[object, bool] = WeakKeyDictionary()  # by connection

    def middleware(self) -> Middleware:
        @web.middleware
        async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check_host(request)
            _check_site(request)
            if "key" in request.query and request.path == "/":
                return await self._sign_in(request)
            if request.path not in self._open_paths:
                await self._authenticate(request)
            return await handler(request)

        return admit

    def _check_host(self, request: web.Request) -> None:
        """A foreign name means that another site has pointed its DNS at this server."""
        host = request.headers.get(hdrs.HOST, "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._hosts:
                ip_address(name)
        except ValueError:
            raise _forbidden(
                f"This server does not answer to the host name {host!r}. Use its IP address, "
                "or add the name to web.allowed_hosts in the cluster's config."
            ) from None

    async def _authenticate(self, request: web.Request) -> None:
        scheme, _, bearer = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        offered = bearer if scheme.lower() == "bearer" else request.query.get("delegation")
        if offered:
            if not _same(offered.strip(), self._token):
                raise _unauthenticated("The token is not this cluster's. Its `token` file has it.")
        elif not (
            _same(request.cookies.get(self._cookie, ""), self._key)
            or await self._needs_no_secret(request)
        ):
            raise _unauthenticated(
                "Only the cluster's own user on its machine is let in without the token. In a "
                "browser, open the link that `minihadoop up` prints. In a client, send the token "
                "as `delegation=TOKEN` or `Authorization: Bearer TOKEN`. To let in everyone who "
                "can reach this port, set `auth: simple` in the cluster's config."
            )

    async def _needs_no_secret(self, request: web.Request) -> bool:
        if self._trusts_everyone:
            return True
        connection = request.transport
        if connection is None:
            return False
        if connection not in self._owned:
            ends = connection.get_extra_info("sockname"), connection.get_extra_info("peername")
            self._owned[connection] = all(ends) and await asyncio.to_thread(is_own_user, *ends)
        return self._owned[connection]

    async def _sign_in(self, request: web.Request) -> web.Response:
        """Trade the link's key for a cookie, and take the key out of the address bar."""
        if not _same(request.query["key"], self._key):
            raise _unauthenticated("This link is not this cluster's. `minihadoop up` prints it.")
        response = web.Response(status=303, headers={hdrs.LOCATION: "/"})
        # A cookie also goes to other ports of this host, so it is set only where it is needed.
        if not await self._needs_no_secret(request):
            response.set_cookie(
                self._cookie,
                self._key,
                max_age=_COOKIE_AGE_S,
                httponly=True,
                samesite="Lax",
                secure=request.secure,
            )
        return response


def _check_site(request: web.Request) -> None:
    """The user's browser is the user's process, so pages of other sites must be told apart."""
    headers = request.headers
    origin = headers.get(hdrs.ORIGIN)
    is_foreign = origin is not None and origin.partition("://")[2] != headers.get(hdrs.HOST)
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        follows_a_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        is_foreign |= is_api(request) or not follows_a_link
    if is_foreign:
        raise _forbidden("Requests from the pages of other web sites are refused.")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def _unauthenticated(message: str) -> RemoteError:
    return RemoteError(401, "java.lang.SecurityException", message)


def _forbidden(message: str) -> RemoteError:
    return RemoteError(403, ACCESS_CONTROL, message)
