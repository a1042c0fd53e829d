"""A container's health check: `python -m minihadoop.cluster.probe ROLE...`.

Docker runs it every few seconds, so it asks each daemon over a Unix socket and imports no gRPC.
"""

import os
import socket
import sys

FOLDER_VARIABLE = "MINIHADOOP_PROBE_DIR"
HEALTHY = "healthy"

_ANSWER_S = 5.0


def socket_path(role: str) -> str | None:
    """Where a daemon answers probes, if the environment asks for that."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return os.path.join(folder, f"{role}.probe") if folder else None


def ask(role: str) -> str:
    """HEALTHY, or what is wrong."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_ANSWER_S)
            connection.connect(socket_path(role) or "")
            return connection.makefile(encoding="utf-8").read()
    except OSError as error:
        return f"It does not answer: {error}"


if __name__ == "__main__":
    answers = {role: ask(role) for role in sys.argv[1:]}
    for role, answer in answers.items():
        print(f"{role}: {answer}")
    sys.exit(set(answers.values()) != {HEALTHY})
