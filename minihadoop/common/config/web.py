"""The `web` section of the config: the console, WebHDFS and YARN REST."""

import hmac
from typing import Annotated

import msgspec

from minihadoop.common.config.section import Count, Section

Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


class WebConfig(Section, frozen=True):
    host: str = "127.0.0.1"
    # Hadoop's two usual ports. Each serves everything.
    port: Port = 9870
    yarn_port: Port = 8088
    # Other names that clients call this server by. IP addresses and `localhost` always work.
    allowed_hosts: tuple[str, ...] = ()
    # Uploads and downloads that one server carries at a time; more are told to try again.
    max_transfers: Count = 256

    def webhdfs_url(self, *, tls: bool = False) -> str:
        return self._url(self.port, tls)

    def yarn_url(self, *, tls: bool = False) -> str:
        return self._url(self.yarn_port, tls)

    def console_url(self, *, tls: bool = False) -> str:
        return self._url(self.port, tls) + "/"

    def sign_in_link(self, token: str, *, tls: bool = False) -> str:
        """The console's address with a secret that signs a browser in."""
        return f"{self.console_url(tls=tls)}?key={browser_key(token)}"

    def _url(self, port: int, tls: bool) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if tls else 'http'}://{host}:{port}"


def browser_key(token: str) -> str:
    """What links and cookies hold in the token's place, so that no browser stores the token."""
    return hmac.new(token.encode(), b"console", "sha256").hexdigest()[:32]
