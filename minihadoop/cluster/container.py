"""The entry point of the Docker image: `python -m minihadoop.cluster.container COMMAND...`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from minihadoop.cluster.files import ensure_token
from minihadoop.common.config import config_path, load_config
from minihadoop.common.config.web import browser_key
from minihadoop.common.errors import ConfigError


def main(command: list[str]) -> None:
    config = load_config()
    if os.getuid() == 0:
        _become_owner_of_work_folder()
    else:
        ensure_token(Path(config.token_file))  # by whichever daemon is first
    if url := os.environ.get("MINIHADOOP_CONSOLE_URL"):
        print(f"Sign in to the console at {url}/?key={browser_key(config.read_token())}")
        sys.stdout.flush()
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")


def _become_owner_of_work_folder() -> None:
    """So that what a client writes into the host's folder belongs to the host's user."""
    owner = os.stat(".")
    home = Path(tempfile.mkdtemp(prefix="home-"))
    # The cluster's token is readable by its own user alone, so this one gets a copy.
    settings = shutil.copytree(config_path().parent, home / ".minihadoop")
    for path in (home, *home.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)
    os.environ.update(HOME=str(home), MINIHADOOP_CONF=str(settings / config_path().name))
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except ConfigError as error:
        sys.exit(f"Error: {error}")
