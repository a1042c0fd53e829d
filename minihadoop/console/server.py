"""The daemon that serves all HTTP."""

import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from aiohttp import web

from minihadoop.common.config import Config
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import ConfigError
from minihadoop.console import routes
from minihadoop.gateways import history, monitoring, webhdfs, yarn
from minihadoop.gateways.access import guard
from minihadoop.gateways.backend import BACKEND, Backend
from minihadoop.gateways.errors import answer_errors

# Room for two of the longest paths, as a rename has, with every byte escaped.
_MAX_REQUEST_LINE = 200_000
_READ_BUFFER = 1 << 20
_GRACE_S = 1.0


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


def build_application(backend: Backend) -> web.Application:
    app = web.Application(middlewares=[answer_errors])
    app[BACKEND] = backend
    guard(app, backend.config, open_paths={monitoring.LIVENESS_PATH})
    webhdfs.mount(app)
    yarn.mount(app)
    history.mount(app)
    monitoring.mount(app)
    routes.mount(app)
    return app


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    config = daemon.config
    with closing(Backend(config)) as backend:
        runner = web.AppRunner(
            build_application(backend),
            access_log=None,  # it would hold the tokens in queries
            auto_decompress=False,  # an upload is stored as it was sent
            max_line_size=_MAX_REQUEST_LINE,
            read_bufsize=_READ_BUFFER,
            shutdown_timeout=_GRACE_S,
        )
        await runner.setup()
        try:
            for port in {config.web.port, config.web.yarn_port}:
                await _listen(runner, config, port)
            backend.own_address = await daemon.listen(f"{config.web.host}:0")
            yield
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, config: Config, port: int) -> None:
    host, tls = config.bind or config.web.host, _tls_context(config)
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {reason}. Stop what uses it, or change web.host, "
            "web.port or web.yarn_port in the config."
        ) from None


def _tls_context(config: Config) -> ssl.SSLContext | None:
    if not config.tls:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    files = config.tls_files
    try:
        context.load_cert_chain(files.certificate, files.key)
    except OSError as error:
        raise ConfigError(
            f"TLS is on, but {files.certificate} and {files.key} cannot be used: {error}. "
            "Copy the folder that `minihadoop init` wrote for this machine."
        ) from None
    return context
