import pytest

from minihadoop.yarn.client import YarnClient


@pytest.fixture
def yarn(cluster):
    with YarnClient(cluster.config) as client:
        yield client
