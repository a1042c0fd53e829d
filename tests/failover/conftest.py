import pytest

from tests.failover.rig import ha_cluster, heal


@pytest.fixture(scope="module")
def shared():
    with ha_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    """A cluster with failover, made whole again after each test."""
    yield shared
    heal(shared)
