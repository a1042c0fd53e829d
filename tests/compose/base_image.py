"""A stand-in for the official Python image, for machines that can reach no registry.

It is Debian with Python, etcd and a pip that installs from wheels inside the image. Making it takes
a few minutes. To reuse one, run `python -m tests.compose.base_image TAG`, and name that tag (or
`python:3.11-slim`) in MINIHADOOP_TEST_BASE.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from tests.support import ROOT, run

SUITE, PYTHON_VERSION = "bookworm", "3.11"


def make_base_image(tag):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    requirements = project["project"]["dependencies"] + project["build-system"]["requires"]
    requirements += project["project"]["optional-dependencies"]["etcd"]
    with tempfile.TemporaryDirectory() as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "root.tar")
        packages = "--include=python3,python3-venv,python-is-python3,etcd-server"
        run("debootstrap", "--variant=minbase", packages, SUITE, root, timeout=600)
        run(
            *(sys.executable, "-m", "pip", "download", "--only-binary=:all:"),
            *(f"--python-version={PYTHON_VERSION}", f"--dest={root}/wheels", *requirements),
            timeout=600,
        )
        (root / "etc/pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
        unneeded = [f"--exclude=./{each}/*" for each in ("var/cache/apt", "usr/share/locale")]
        run("tar", "-C", root, *unneeded, "-cf", archive, ".")
        path = "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        run("docker", "import", "--change", path, archive, tag, timeout=600)


if __name__ == "__main__":
    make_base_image(sys.argv[1])
