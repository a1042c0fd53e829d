import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def stubs(root):
    return {path.name: path.read_text() for path in root.glob("minihadoop/proto/*_pb2*")}


def test_committed_stubs_match_the_protos(tmp_path):
    subprocess.run([sys.executable, ROOT / "protos/generate.py", tmp_path], check=True)
    assert stubs(ROOT) == stubs(tmp_path), "run `make protos`"


def test_dependency_floors_are_those_that_the_stubs_check():
    text = "".join(stubs(ROOT).values())
    (protobuf,) = set(re.findall(r"Protobuf Python Version: (\S+)", text))
    (grpcio,) = set(re.findall(r"GRPC_GENERATED_VERSION = '(\S+)'", text))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {f"protobuf>={protobuf}", f"grpcio>={grpcio}"} <= set(declared)
