"""`minihadoop env`."""

import shlex
import zlib
from contextlib import suppress
from pathlib import Path

import click

from minihadoop.cluster.hadoop_home import (
    conf_folder,
    shell_variables,
    write_hadoop_conf,
    write_hadoop_home,
)
from minihadoop.common.config import CONFIG_FILE, config_path, default_home, load_config
from minihadoop.common.errors import ConfigError


@click.command()
@click.option("--compose", is_flag=True, help="Use the compose cluster of the current folder.")
def env(compose: bool) -> None:
    """Put hdfs, hadoop, yarn and mapred on PATH: eval "$(minihadoop env)"."""
    home = default_home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_hadoop_home(home)
    variables = shell_variables(home)
    if compose:
        from minihadoop.cluster.compose import CLUSTER_USER, connect

        variables |= {"MINIHADOOP_CONF": str(connect(home)), "HADOOP_USER_NAME": CLUSTER_USER}
    file = Path(variables.get("MINIHADOOP_CONF") or config_path()).absolute()
    if file.exists():
        folder = conf_folder(home)
        if file != home / CONFIG_FILE:  # leave the local cluster's as it is
            folder = folder.with_name(f"hadoop-{zlib.crc32(bytes(file)):08x}")
        with suppress(ConfigError):  # the first command that needs the config explains
            write_hadoop_conf(folder, load_config(file))
        variables["HADOOP_CONF_DIR"] = str(folder)
    for name, value in variables.items():
        click.echo(f"export {name}={shlex.quote(value)}")
