import pytest

from minihadoop.yarn.client import YarnClient
from tests.yarn.docker_image import engine, image  # noqa: F401


@pytest.fixture
def yarn(cluster):
    with YarnClient(cluster.config) as client:
        yield client
