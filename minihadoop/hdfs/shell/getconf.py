"""`hdfs getconf`: our settings under Hadoop's names."""

import sys

from minihadoop.common.config import Config, load_config
from minihadoop.common.daemon import daemon_folder
from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.shell.command import BAD_USAGE, UsageError

USAGE = """\
Usage: hdfs getconf
  -namenodes           the NameNode's host
  -nnRpcAddresses      its host and port, as in hdfs:// URIs
  -secondaryNameNodes  nothing: a standby is listed by -namenodes
  -confKey <key>       one setting, such as fs.defaultFS, dfs.replication or dfs.blocksize"""


def run(words: list[str]) -> int:
    match [word.lower() for word in words[:1]] + words[1:]:
        case ["-namenodes"]:
            print(*(split_address(each)[0] for each in load_config().addresses("namenode")))
        case ["-nnrpcaddresses"]:
            print(properties(load_config())["dfs.namenode.rpc-address"])
        case ["-secondarynamenodes"]:
            pass
        case ["-confkey", key]:
            known = properties(load_config())
            if key not in known:
                print(f"Configuration {key} is missing.", file=sys.stderr)
                return BAD_USAGE
            print(known[key])
        case _:
            raise UsageError("give one of these options")
    return 0


def properties(config: Config) -> dict[str, object]:
    hdfs, web = config.hdfs, config.web
    with FileSystem(config) as fs:
        uri = fs.uri
    disks = (
        f"{folder}/{node.name}"
        if folder.startswith("/")
        else f"{daemon_folder(config, 'datanode', node.name)}/{folder}"
        for node in config.nodes
        for folder in hdfs.storage_of(node.name).folders
    )
    return {
        **dict.fromkeys(("fs.defaultFS", "fs.default.name"), uri),
        **dict.fromkeys(("dfs.blocksize", "dfs.block.size"), int(hdfs.block_size)),
        "dfs.replication": hdfs.replication,
        "dfs.heartbeat.interval": f"{hdfs.heartbeat_s:g}",
        "dfs.permissions.enabled": str(hdfs.permissions).lower(),
        "dfs.permissions.superusergroup": "supergroup",
        "dfs.namenode.rpc-address": uri.removeprefix("hdfs://"),
        "dfs.namenode.http-address": f"{web.host}:{web.port}",
        "dfs.namenode.name.dir": daemon_folder(config, "namenode"),
        "dfs.datanode.data.dir": ",".join(disks),
        "dfs.webhdfs.enabled": "true",
        "fs.trash.interval": f"{hdfs.trash_interval_s / 60:g}",
        "hadoop.tmp.dir": config.data_dir,
        "mapreduce.framework.name": "yarn",
        "yarn.resourcemanager.hostname": split_address(config.resourcemanager)[0],
        "yarn.resourcemanager.webapp.address": f"{web.host}:{web.yarn_port}",
    }
