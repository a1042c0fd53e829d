"""Files and blocks in WebHDFS's JSON. Java's client needs every field that is here."""

from collections.abc import Iterable

from msgspec import Struct

from minihadoop.common.rpc.transport import split_address
from minihadoop.gateways.rest import Json
from minihadoop.hdfs.client import BlockLocation, FileStatus, Summary
from minihadoop.hdfs.client.status import Endpoint


class _Status(Struct, rename="camel", gc=False):
    """A quarter of a dict's size, which counts in a folder of a million entries."""

    path_suffix: str
    type: str
    length: int
    owner: str
    group: str
    permission: str
    access_time: int
    modification_time: int
    block_size: int
    replication: int
    file_id: int
    children_num: int
    storage_policy: int = 0


def file_status(status: FileStatus, asked_path: str) -> _Status:
    return _Status(
        path_suffix="" if status.path == asked_path else status.name,
        type="DIRECTORY" if status.is_dir else "FILE",
        length=status.size,
        owner=status.owner,
        group=status.group,
        permission=f"{status.mode:o}",
        access_time=round(status.atime * 1000),
        modification_time=round(status.mtime * 1000),
        block_size=status.block_size,
        replication=status.replication,
        file_id=status.file_id,
        children_num=status.children,
    )


def file_statuses(statuses: Iterable[FileStatus], asked_path: str) -> Json:
    return {"FileStatuses": {"FileStatus": [file_status(each, asked_path) for each in statuses]}}


def quotas(summary: Summary) -> Json:
    return {
        "quota": -1 if summary.name_quota is None else summary.name_quota,
        "spaceQuota": -1 if summary.space_quota is None else summary.space_quota,
        "spaceConsumed": summary.space,
        "typeQuota": {},
    }


def block_location(block: BlockLocation) -> Json:
    nodes = block.endpoints
    return {
        "offset": block.offset,
        "length": block.length,
        "corrupt": block.corrupt,
        "hosts": [split_address(node.address)[0] for node in nodes],
        "names": [node.address for node in nodes],
        "topologyPaths": [f"{node.rack}/{node.address}" for node in nodes],
        "cachedHosts": [],
        "storageTypes": ["DISK"] * len(nodes),
    }


def located_blocks(file: FileStatus, blocks: list[BlockLocation]) -> Json:
    return {
        "fileLength": file.size,
        "isUnderConstruction": file.is_open,
        "isLastBlockComplete": not any(block.is_open for block in file.blocks[-1:]),
        "locatedBlocks": [_located_block(block) for block in blocks],
        "lastLocatedBlock": _located_block(file.blocks[-1]) if file.blocks else None,
    }


def _located_block(block: BlockLocation) -> Json:
    return {
        "block": {
            "blockPoolId": "BP-minihadoop",
            "blockId": block.block_id,
            "numBytes": block.length,
            "generationStamp": block.stamp,
        },
        "startOffset": block.offset,
        "isCorrupt": block.corrupt,
        "locations": [_datanode(node) for node in block.endpoints],
        "cachedLocations": [],
        "storageTypes": ["DISK"] * len(block.endpoints),
        "blockToken": {"urlString": "AAAAAA"},  # Hadoop's encoding of the empty token
    }


def _datanode(node: Endpoint) -> Json:
    host, port = split_address(node.address)
    return {
        "ipAddr": host,
        "hostName": host,
        "name": node.address,
        "storageID": node.name,
        "networkLocation": node.rack,
        **dict.fromkeys(("xferPort", "infoPort", "ipcPort"), port),
    }
