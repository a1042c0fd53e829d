import os
import shutil
import uuid

import docker
import pytest

from tests.compose.base_image import make_base_image
from tests.support import require, run


@pytest.fixture(scope="session")
def engine():
    running = shutil.which("docker") and not run("docker", "info", check=False).returncode
    require(running, "needs a running Docker")
    client = docker.from_env(timeout=120)
    yield client
    client.close()


@pytest.fixture(scope="session")
def base_image(engine):
    if given := os.environ.get("MINIHADOOP_TEST_BASE"):
        yield given
        return
    require(
        shutil.which("debootstrap") and os.getuid() == 0,
        "needs root and debootstrap, or MINIHADOOP_TEST_BASE=python:3.11-slim",
    )
    tag = f"minihadoop-test-base-{uuid.uuid4().hex[:8]}"
    make_base_image(tag)
    yield tag
    engine.images.remove(tag)
