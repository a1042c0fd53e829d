"""`hdfs`."""

import click

from minihadoop.cli.commands import Verbatim, ignored_hadoop_options
from minihadoop.cli.hadoop import classpath, version
from minihadoop.common.errors import InvalidRequest


def format_namenode(words: list[str]) -> int:
    from minihadoop.cluster.storage import has_hdfs_data, wipe_hdfs
    from minihadoop.common.config import config_path, load_config

    flags = {word.lower() for word in words}
    if "-format" not in flags:
        raise InvalidRequest(
            "Usage: hdfs namenode -format [-force] [-nonInteractive]. "
            "To run a NameNode in the foreground, use `minihadoop daemon namenode`."
        )
    config = load_config() if config_path().exists() else None
    if config and "-force" in flags:
        wipe_hdfs(config)
    elif config and (has_hdfs_data(config) or not config.is_local):
        click.echo(
            "The file system is formatted already, and its files are kept. To delete them all, "
            "stop the cluster and run `hdfs namenode -format -force`.",
            err=True,
        )
        return int("-noninteractive" in flags)
    click.echo("The file system has been successfully formatted. `start-dfs.sh` starts it.")
    return 0


def _tool(name: str, summary: str) -> Verbatim:
    return Verbatim(name, summary, "hdfs.shell.tools:run_tool", name)


dfs = Verbatim("dfs", "Work with files: -ls, -put, -cat, -rm and the rest.", "cli.fs:run_shell")
dfsadmin = _tool("dfsadmin", "Report on the cluster; set safe mode, quotas and node states.")
fsck = _tool("fsck", "Check the blocks of files, and show where they are.")
balancer = _tool("balancer", "Move blocks until the nodes are evenly full.")
namenode = Verbatim(
    "namenode", "With -format -force, delete the whole file system.", "cli.hdfs:format_namenode"
)
getconf = _tool("getconf", "Print settings under Hadoop's names.")
debug = _tool("debug", "Close a file whose writer is gone.")
haadmin = _tool("haadmin", "Show which NameNode is active, or hand over to the other.")
_COMMANDS = [dfs, dfsadmin, haadmin, fsck, balancer, getconf, debug, namenode, version, classpath]


@click.group(commands=_COMMANDS, invoke_without_command=True, no_args_is_help=True)
@ignored_hadoop_options
@click.option(
    "--daemon",
    type=(
        click.Choice(["start", "stop"]),
        click.Choice(["namenode", "secondarynamenode", "datanode"]),
    ),
    metavar="start|stop ROLE",
    help="Start or stop the local cluster's namenode, or its datanodes.",
)
def hdfs(daemon: tuple[str, str] | None) -> None:
    """Hadoop's `hdfs` command: dfs, dfsadmin, haadmin, fsck, balancer, getconf."""
    if daemon:
        from minihadoop.cli.cluster import switch_role

        switch_role(*daemon)
