"""The `minihadoop_cluster` fixture, for other projects' tests.

pytest loads this wherever minihadoop is installed, so it imports nothing until the fixture is used.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from minihadoop.cluster.mini import MiniCluster


@pytest.fixture(scope="session")
def minihadoop_options() -> dict[str, Any]:
    """The arguments of the MiniCluster. Override this fixture to change them."""
    return {}


@pytest.fixture(scope="session")
def minihadoop_cluster(minihadoop_options: dict[str, Any]) -> Iterator["MiniCluster"]:
    """A running cluster for the whole session. Under xdist, each worker has its own."""
    from minihadoop.cluster.mini import MiniCluster

    with MiniCluster(**minihadoop_options) as cluster:
        yield cluster
