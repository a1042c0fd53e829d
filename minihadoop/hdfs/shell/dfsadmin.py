"""`hdfs dfsadmin`."""

import sys
import time
from collections.abc import Sequence
from itertools import groupby

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.units import parse_size
from minihadoop.hdfs.client.admin import NO_QUOTA, Admin, NodeReport, Report
from minihadoop.hdfs.shell.command import FAILED, UsageError, whole_number
from minihadoop.hdfs.shell.formats import bytes_in_words, java_date, percent
from minihadoop.hdfs.shell.places import describe

USAGE = """\
Usage: hdfs dfsadmin
  -report [-live] [-dead] [-decommissioning]   capacity, block health and nodes
  -printTopology                               the nodes, by rack
  -safemode enter | leave | get | wait         in safe mode the file system is read-only
  -saveNamespace                               write a checkpoint
  -setQuota <count> <folder>...                limit the files and folders below
  -clrQuota <folder>...
  -setSpaceQuota <size> <folder>...            limit their bytes, replicas included
  -clrSpaceQuota <folder>...
  -decommission [-wait] <node>...              copy a node's blocks away, to remove it
  -recommission <node>...                      take it back
  -discardOrphans                              delete replicas unknown to a restored namespace"""

_POLL_S = 0.2
_SECTIONS = ("-live", "-dead", "-decommissioning")
_SERVICES = {
    "in service": "Normal",
    "decommissioning": "Decommission in progress",
    "decommissioned": "Decommissioned",
}


def run(words: list[str]) -> int:
    with Admin() as admin:
        match words:
            case ["-report", *sections] if set(sections) <= set(_SECTIONS):
                _print_report(admin.report(), sections)
            case ["-printTopology"]:
                _print_topology(admin.report().nodes)
            case ["-safemode", action]:
                _safe_mode(admin, action.lower())
            case ["-saveNamespace"] | ["-saveNamespace", "-beforeShutdown"]:
                admin.save_namespace()
                print("Save namespace successful")
            case ["-setQuota", count, *folders] if folders:
                return _set_quota(admin, folders, names=whole_number(count, least=1, what="quota"))
            case ["-setSpaceQuota", size, *folders] if folders:
                return _set_quota(admin, folders, space=_size(size))
            case ["-clrQuota", *folders] if folders:
                return _set_quota(admin, folders, names=NO_QUOTA)
            case ["-clrSpaceQuota", *folders] if folders:
                return _set_quota(admin, folders, space=NO_QUOTA)
            case ["-decommission", *rest] if nodes := [word for word in rest if word != "-wait"]:
                _decommission(admin, nodes, wait="-wait" in rest)
            case ["-recommission", *nodes] if nodes:
                for node in nodes:
                    admin.recommission(node)
                    print(f"{node} is in service")
            case ["-discardOrphans"]:
                admin.discard_orphans()
            case ["-refreshNodes"]:
                raise InvalidRequest(
                    "There are no include and exclude files to read. A new node joins by itself, "
                    "and `hdfs dfsadmin -decommission NODE` takes one out."
                )
            case _:
                raise UsageError(f"Unknown command or arguments: {' '.join(words) or 'none given'}")
    return 0


def _safe_mode(admin: Admin, action: str) -> None:
    if action in ("enter", "leave", "forceexit"):
        admin.set_safe_mode(action == "enter")
    elif action not in ("get", "wait"):
        raise UsageError(f"-safemode takes enter, leave, get or wait, not {action}")
    told = ""
    while (reason := admin.safe_mode()) and action == "wait":
        if reason != told:
            print(told := reason, file=sys.stderr)
        time.sleep(_POLL_S)
    print(f"Safe mode is {'ON' if reason else 'OFF'}", flush=True)
    if reason and action == "get":
        print(reason, file=sys.stderr)


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _set_quota(admin: Admin, folders: list[str], **quota: int) -> int:
    code = 0
    for folder in folders:
        try:
            admin.set_quota(folder, **quota)
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            print(f"dfsadmin: {describe(error)}", file=sys.stderr)
            code = FAILED
    return code


def _decommission(admin: Admin, names: list[str], *, wait: bool) -> None:
    for name in names:
        admin.decommission(name)
        print(f"Decommissioning {name}", flush=True)
    if not wait:
        print("A node may be stopped once `hdfs dfsadmin -report` shows it as Decommissioned.")
        return
    while any(n.service == "decommissioning" for n in admin.report().nodes if n.name in names):
        time.sleep(_POLL_S)
    for node in admin.report().nodes:
        if node.name in names:
            print(f"{node.name} is {node.service}")


def _print_report(report: Report, sections: list[str]) -> None:
    live = [node for node in report.nodes if node.state != "dead"]
    used, remaining = report.used_bytes, report.remaining_bytes
    if report.safe_mode:
        print(f"Safe mode is ON\n{report.safe_mode}")
    print(
        f"Configured Capacity: {bytes_in_words(report.capacity_bytes)}",
        f"Present Capacity: {bytes_in_words(used + remaining)}",
        f"DFS Remaining: {bytes_in_words(remaining)}",
        f"DFS Used: {bytes_in_words(used)}",
        f"DFS Used%: {percent(used, used + remaining, 2)}",
        "Replicated Blocks:",
        f"\tUnder replicated blocks: {report.under_replicated_blocks}",
        f"\tBlocks with corrupt replicas: {report.corrupt_replicas}",
        f"\tMissing blocks: {report.missing_blocks}",
        f"\tPending copies: {report.pending_copies}",
        f"\tOrphan replicas: {report.orphan_replicas}",
        f"Checkpoint copies on DataNodes: {report.checkpoint_copies}",
        "\n" + "-" * 49,
        sep="\n",
    )
    groups = {
        "-live": live,
        "-dead": [node for node in report.nodes if node.state == "dead"],
        "-decommissioning": [node for node in report.nodes if node.service == "decommissioning"],
    }
    for section, nodes in groups.items():
        if section in sections or (not sections and (nodes or section == "-live")):
            print(f"{section[1:].title()} datanodes ({len(nodes)}):\n")
            for node in nodes:
                _print_node(node)


def _print_node(node: NodeReport) -> None:
    other_use = max(0, node.capacity - node.used - node.remaining)
    print(
        f"Name: {node.address} ({node.name})",
        f"Hostname: {node.name}",
        f"Rack: {node.rack}",
        f"Decommission Status : {_SERVICES[node.service]}",
        f"Configured Capacity: {bytes_in_words(node.capacity)}",
        f"DFS Used: {bytes_in_words(node.used)}",
        f"Non DFS Used: {bytes_in_words(other_use)}",
        f"DFS Remaining: {bytes_in_words(node.remaining)}",
        f"DFS Used%: {percent(node.used, node.capacity, 2)}",
        f"DFS Remaining%: {percent(node.remaining, node.capacity, 2)}",
        f"Last contact: {java_date(time.time() - node.silent_s)}",
        f"Num of Blocks: {node.blocks}",
        *(f"Failed folder: {folder}" for folder in node.failed_folders),
        *([f"Problem: {node.problem}"] if node.problem else []),
        "\n",
        sep="\n",
    )


def _print_topology(nodes: Sequence[NodeReport]) -> None:
    live = sorted((node for node in nodes if node.state != "dead"), key=lambda node: node.rack)
    for rack, members in groupby(live, lambda node: node.rack):
        print(f"Rack: {rack}")
        for node in members:
            print(f"   {node.address} ({node.name}) {node.service.title()}")
        print()
