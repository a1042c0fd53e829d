"""WebHDFS, at /webhdfs/v1."""

from minihadoop.gateways.webhdfs.routes import mount

__all__ = ["mount"]
