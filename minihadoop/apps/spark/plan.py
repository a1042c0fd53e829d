"""What the client tells the application's containers, and the settings that all of them share."""

import base64
import hmac

from msgspec import Struct

from minihadoop.apps.spark.sizing import Workers
from minihadoop.common.config import Config

_PAGE_GUARD = "org.apache.spark.ui.JWSFilter"


class Plan(Struct, frozen=True):
    workers: Workers
    folder: str  # on HDFS, and the application's own
    lifeline: tuple[str, int]  # the client listens here for as long as it lives
    master_url: str = ""  # the workers are told

    @property
    def verdict_path(self) -> str:
        """Written by a client that ends in good order: empty, or else what went wrong."""
        return f"{self.folder}/verdict"

    def safeguards(self, config: Config) -> dict[str, str]:
        """The secrets derive from the cluster's token, so that none is sent or journalled."""

        def secret(purpose: str) -> str:
            subject = f"spark {purpose} {self.folder}".encode()
            digest = hmac.digest(config.read_token().encode(), subject, "sha384")
            return base64.urlsafe_b64encode(digest).decode()

        return {
            "spark.authenticate": "true",
            "spark.authenticate.secret": secret("rpc"),
            # Its handshake is also far quicker than SASL's, which looks up host names.
            "spark.network.crypto.enabled": "true",
            "spark.network.crypto.authEngineVersion": "2",
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            # The master and the workers serve pages regardless. No one is given this key.
            "spark.ui.filters": _PAGE_GUARD,
            f"spark.{_PAGE_GUARD}.param.secretKey": secret("pages"),
        }
