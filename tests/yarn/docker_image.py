"""Fixtures for tests of the Docker runtime: the engine, and an image of this machine's shell."""

import io
import re
import shutil
import sys
import tarfile
import uuid

import pytest

from tests.support import require, run


@pytest.fixture(scope="module")
def engine():
    import docker

    try:
        client = docker.from_env()
    except docker.errors.DockerException:
        client = None
    require(client and sys.platform == "linux", "needs a Docker engine on Linux")
    yield client
    client.close()


@pytest.fixture(scope="module")
def image(engine):
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        libraries = set()
        for name in ("sh", "cat", "sleep", "tail", "sort", "tr", "uniq"):
            archive.add(shutil.which(name), f"bin/{name}")
            libraries |= set(re.findall(r"(/\S+) \(", run("ldd", shutil.which(name)).stdout))
        for library in libraries:
            archive.add(library)
        archive.addfile(tarfile.TarInfo("only-in-the-image"))
    name = f"minihadoop-test-{uuid.uuid4().hex[:8]}"
    engine.api.import_image_from_data(layer.getvalue(), repository=name)
    yield name
    left = engine.containers.list(all=True, filters={"ancestor": name}, ignore_removed=True)
    engine.images.remove(name, force=True)
    assert not left
