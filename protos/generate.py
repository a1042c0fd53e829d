"""Write the gRPC stubs for protos/*.proto: into the checkout, or under the folder given."""

import os
import subprocess
import sys
from pathlib import Path

PROTOS = Path(__file__).resolve().parent


def generate(root: Path) -> None:
    outputs = [f"--{kind}_out={root}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")]
    sources = sorted(str(source) for source in PROTOS.glob("*.proto"))
    # The mapping gives the stubs absolute imports; protoc finds its mypy plugins on PATH.
    include = f"-Iminihadoop/proto={PROTOS}"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", include, *outputs, *sources],
        env={**os.environ, "PATH": path},
        check=True,
    )


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else PROTOS.parent)
