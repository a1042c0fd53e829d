"""How an address is dialled and listened on."""

import grpc

from minihadoop.common.config import Config

Options = list[tuple[str, int | str]]

MAX_MESSAGE_SIZE = 64 << 20


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def dial(config: Config, address: str) -> grpc.Channel:
    return grpc.insecure_channel(address, _client_options(config))


def dial_aio(config: Config, address: str) -> grpc.aio.Channel:
    return grpc.aio.insecure_channel(address, _client_options(config))


def new_server(config: Config) -> grpc.aio.Server:
    options: Options = [
        *_shared_options(config),
        ("grpc.so_reuseport", 0),  # else two daemons can share a port unawares
        ("grpc.http2.max_ping_strikes", 0),
    ]
    return grpc.aio.server(options=options)


def bind(config: Config, server: grpc.aio.Server, address: str) -> int:
    return server.add_insecure_port(address)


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
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        # A new channel must not inherit the back-off of an older one to the same address.
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        # Despite its name, this is the time allowed for connecting.
        ("grpc.min_reconnect_backoff_ms", int(config.rpc.keepalive_s * 2000)),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ]
