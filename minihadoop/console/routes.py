"""The console's addresses, and the way from a request to its page."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from minihadoop.common.errors import InvalidRequest, MiniHadoopError, Retriable
from minihadoop.console.pages import applications, cluster, files, jobs
from minihadoop.console.rendering import render
from minihadoop.console.visit import Clients, Done, Page, PlainText, Redirect, Visit
from minihadoop.gateways.backend import BACKEND
from minihadoop.gateways.errors import is_api, translate
from minihadoop.gateways.monitoring import MONITOR

View = Callable[[Visit], Page | Redirect | PlainText | Done]

_FILES = files.PREFIX + r"{path:(?:/[\s\S]*)?}"
_PAGES: dict[str, View] = {
    "/": cluster.overview,
    "/cluster": cluster.overview,  # YARN clients probe this page for a live master
    _FILES: files.browse,
    "/jobs": jobs.listing,
    "/jobs/{job}": jobs.overview,
    "/jobs/{job}/attempts": jobs.attempts,
    "/jobs/{job}/counters": jobs.counters,
    "/jobs/{job}/settings": jobs.settings,
    r"/jobs/{job}/{attempt:attempt_\w+}": jobs.attempt,
    r"/jobs/{job}/{attempt:attempt_\w+}/{log:stdout|stderr}": jobs.attempt_log,
    "/applications/{application}": applications.overview,
    "/applications/{application}/{container}/{log}": applications.log,
    # Hadoop's addresses, which its clients print.
    "/cluster/app/{application}": applications.track,
    "/proxy/{application}": applications.track,
    "/proxy/{application}/": applications.track,
}
# Other addresses that people type, most of them from Hadoop's tutorials.
_ALIASES = {
    "/jobs/": "/jobs",
    "/jobhistory": "/jobs",
    "/cluster/apps": "/jobs",
    "/cluster/nodes": "/",
    "/cluster/scheduler": "/",
    "/dfshealth.html": "/",
    "/explorer.html": "/files/",
}
_FORMS: dict[str, View] = {
    _FILES: files.change,
    "/applications/{application}/kill": applications.kill,
}

_STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def mount(app: web.Application) -> None:
    site = _Site(app)
    for path, view in _PAGES.items():
        app.router.add_get(path, site.handler(view))
    for path, view in _FORMS.items():
        app.router.add_post(path, site.handler(view))
    for path, location in _ALIASES.items():
        app.router.add_get(path, site.handler(_redirect_to(location)))
    app.router.add_static("/static", _STATIC)
    app.middlewares.append(site.unknown_pages)
    app.on_response_prepare.append(_add_headers)
    app.on_cleanup.append(site.close)


class _Site:
    def __init__(self, app: web.Application) -> None:
        self._backend = app[BACKEND]
        self._monitor = app[MONITOR]

    @cached_property
    def _clients(self) -> Clients:
        return Clients(self._backend.config)

    async def close(self, app: web.Application) -> None:
        if "_clients" in vars(self):
            self._clients.close()

    def handler(self, view: View) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            loop, form = asyncio.get_running_loop(), await request.post()
            visit = Visit(
                self._clients,
                lambda: asyncio.run_coroutine_threadsafe(self._monitor.read(), loop).result(),
                request.rel_url.raw_path,
                request.match_info,
                {**request.query, **{name: str(value) for name, value in form.items()}},
            )
            is_form = request.method == hdrs.METH_POST
            return await self._backend.call(_answer, view, visit, is_form)

        return handle

    @web.middleware
    async def unknown_pages(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if isinstance(request.match_info.http_exception, web.HTTPNotFound) and not is_api(request):
            handler = self.handler(_no_such_page)
        return await handler(request)


def _answer(view: View, visit: Visit, is_form: bool) -> web.Response:
    try:
        answer, status = view(visit), 200
    except (MiniHadoopError, OSError) as error:
        message, status = str(translate(error)), _status_of(error)
        if is_form:
            return web.json_response({"message": message}, status=status)
        # It stays live, as the daemon may return and the file may be made.
        answer = Page("error.html", message=message, status=status, live=status != 400)
    match answer:
        case Page():
            return web.Response(body=render(answer, visit), status=status, headers=_type("html"))
        case PlainText(data):
            return web.Response(body=data, headers=_type("plain"))
        case Redirect(location):
            return web.Response(status=303, headers={hdrs.LOCATION: location})
        case Done():
            return web.json_response(answer._asdict())


def _redirect_to(location: str) -> View:
    return lambda visit: Redirect(location)


def _no_such_page(visit: Visit) -> Page:
    raise FileNotFoundError(f"The console has no page at {visit.path}.")


def _status_of(error: Exception) -> int:
    statuses = {
        (FileNotFoundError, NotADirectoryError, LookupError): 404,
        (InvalidRequest,): 400,
        (Retriable,): 503,
        (PermissionError,): 403,
    }
    return next((status for kinds, status in statuses.items() if isinstance(error, kinds)), 409)


def _type(kind: str) -> dict[str, str]:
    return {hdrs.CONTENT_TYPE: f"text/{kind}; charset=utf-8", hdrs.CACHE_CONTROL: "no-store"}


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if not is_api(request):
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.setdefault(hdrs.CACHE_CONTROL, "no-cache")
