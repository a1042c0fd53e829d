"""How an address is dialled and listened on: in the clear or with TLS, directly or by tunnel."""

import hmac
import os
from pathlib import Path

import grpc

from minihadoop.common.config import Config
from minihadoop.common.errors import ConfigError

Options = list[tuple[str, int | str]]

MAX_MESSAGE_SIZE = 64 << 20


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def dial(config: Config, address: str) -> grpc.Channel:
    if config.tls:
        return grpc.secure_channel(address, _trust(config), _client_options(config))
    return grpc.insecure_channel(address, _client_options(config))


def dial_aio(config: Config, address: str) -> grpc.aio.Channel:
    if config.tls:
        return grpc.aio.secure_channel(address, _trust(config), _client_options(config))
    return grpc.aio.insecure_channel(address, _client_options(config))


def new_server(config: Config) -> grpc.aio.Server:
    options: Options = [
        *_shared_options(config),
        ("grpc.so_reuseport", 0),  # else two daemons can share a port unawares
        ("grpc.http2.max_ping_strikes", 0),
    ]
    return grpc.aio.server(options=options)


def bind(config: Config, server: grpc.aio.Server, address: str) -> int:
    if not config.tls:
        return server.add_insecure_port(address)
    identity = _read_pem(config.tls_files.key), _read_pem(config.tls_files.certificate)
    return server.add_secure_port(address, grpc.ssl_server_credentials([identity]))


def tunnel_login(config: Config) -> str:
    """The `user:password` for the tunnel. It travels outside TLS, so it is not the token itself."""
    return "minihadoop:" + hmac.new(config.read_token().encode(), b"tunnel", "sha256").hexdigest()


def _trust(config: Config) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(_read_pem(config.tls_files.authority))


def _read_pem(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"TLS is on, but {file} cannot be read: {error.strerror}. "
            "Copy the folder that `minihadoop init` wrote for this machine."
        ) from None


def _route_options(config: Config) -> Options:
    if not config.tunnel:
        return [("grpc.enable_http_proxy", 0)]
    # Else gRPC would go round the tunnel for the hosts in `no_proxy`.
    os.environ.setdefault("no_grpc_proxy", "none.invalid")
    return [("grpc.http_proxy", f"http://{tunnel_login(config)}@{config.tunnel}")]


def _shared_options(config: Config) -> Options:
    keepalive_ms = int(config.rpc.keepalive_s * 1000)
    return [
        ("grpc.max_receive_message_length", MAX_MESSAGE_SIZE),
        ("grpc.max_metadata_size", 128 << 10),
        ("grpc.http2.max_frame_size", 4 << 20),
        ("grpc.keepalive_time_ms", keepalive_ms),
        ("grpc.keepalive_timeout_ms", keepalive_ms),
        ("grpc.http2.ping_timeout_ms", keepalive_ms),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.enable_channelz", 0),
    ]


def _client_options(config: Config) -> Options:
    return [
        *_shared_options(config),
        *_route_options(config),
        ("grpc.enable_retries", 0),
        # A new channel must not inherit the back-off of an older one to the same address.
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        # Despite its name, this is the time allowed for connecting.
        ("grpc.min_reconnect_backoff_ms", int(config.rpc.keepalive_s * 2000)),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ]
