"""The cluster's nodes as HDFS and YARN together see them, and what is wrong, in words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from minihadoop.common.text import counted
from minihadoop.gateways.monitoring import Reading
from minihadoop.hdfs.client import admin as hdfs
from minihadoop.yarn import reports as yarn

_FULL = 0.95


class Role(NamedTuple):
    title: str
    job: str
    without_it: str = ""


ROLES = {
    "namenode": Role(
        "NameNode",
        "Knows each file's blocks, and where they lie",
        "No file can be opened or written until it returns.",
    ),
    "resourcemanager": Role(
        "ResourceManager",
        "Shares out cores and memory as containers",
        "No job or container can start until it returns.",
    ),
    "historyserver": Role(
        "History server",
        "Remembers each job and its attempts",
        "Jobs still run, but their pages cannot be shown.",
    ),
    "datanode": Role("DataNode", "Stores blocks"),
    "nodemanager": Role("NodeManager", "Runs containers"),
}


class Problem(NamedTuple):
    grave: bool  # data cannot be read, or work cannot go on
    what: str
    advice: str = ""


@dataclass
class Machine:
    name: str
    rack: str
    storage: hdfs.NodeReport | None = None
    compute: yarn.NodeReport | None = None
    daemons: list[Reading] = field(default_factory=list)
    containers: list[yarn.ContainerReport] = field(default_factory=list)

    @property
    def state(self) -> str:
        if self.storage and self.storage.service != "in service":
            return self.storage.service
        if self.compute and self.compute.state.startswith("DECOMMISSION"):
            return self.compute.state.lower()
        if not any(daemon.up for daemon in self.daemons):
            return "down"
        return "unwell" if any(self.problems()) else "healthy"

    def problems(self) -> Iterator[Problem]:
        start = f"If it was stopped, `minihadoop node start {self.name}` starts it."
        is_retired = self.storage and self.storage.service == "decommissioned"
        if not any(daemon.up for daemon in self.daemons):
            if not is_retired:
                yield Problem(False, f"{self.name} is down.", start)
            return
        for daemon in self.daemons:
            who = f"The {ROLES[daemon.role].title} of {self.name}"
            if not daemon.up:
                yield Problem(False, f"{who} does not answer.", start)
            elif daemon.problem:
                yield Problem(False, f"{who} cannot serve.", daemon.problem)
        if self.compute and self.compute.state is yarn.NodeState.UNHEALTHY:
            yield Problem(False, f"{self.name} takes no containers.", self.compute.problem)
        if disk := self.storage:
            for folder in disk.failed_folders:
                yield Problem(False, f"A disk of {self.name} has failed.", f"It holds `{folder}`.")
            if disk.state == "live" and disk.remaining < (1 - _FULL) * disk.capacity:
                advice = "Delete files and run `hdfs dfs -expunge -immediate`, or add a node."
                yield Problem(False, f"The disk of {self.name} is nearly full.", advice)


def natural_order(name: str) -> list[str | int]:
    """Puts node2 before node10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def machines(
    listed: Iterable[tuple[str, str]],
    storage: Iterable[hdfs.NodeReport],
    compute: Iterable[yarn.NodeReport],
    daemons: Iterable[Reading],
    containers: Iterable[yarn.ContainerReport],
) -> list[Machine]:
    """By rack and name. `listed` has the name and rack of each node in the config."""
    found = {name: Machine(name, rack) for name, rack in listed}
    for disk in storage:
        found.setdefault(disk.name, Machine(disk.name, disk.rack)).storage = disk
    for node in compute:
        found.setdefault(node.name, Machine(node.name, node.rack)).compute = node
    for daemon in daemons:
        if daemon.node in found:
            found[daemon.node].daemons.append(daemon)
    for report in containers:
        if report.container.node in found:
            found[report.container.node].containers.append(report)
    return sorted(found.values(), key=lambda m: (natural_order(m.rack), natural_order(m.name)))


def racks(nodes: Iterable[Machine]) -> dict[str, list[Machine]]:
    return {rack: list(members) for rack, members in groupby(nodes, lambda node: node.rack)}


def problems(
    masters: Sequence[Reading], report: hdfs.Report | None, nodes: Sequence[Machine]
) -> list[Problem]:
    """The grave ones first."""
    found = [*_of_masters(masters), *(_of_blocks(report) if report else ())]
    # Workers are found through their masters. With both away, nothing is known of the nodes.
    if any(master.up for master in masters if master.role != "historyserver"):
        found += [problem for node in nodes for problem in node.problems()]
        if not nodes:
            found.append(Problem(True, "No node has joined.", "Start a DataNode and NodeManager."))
    return sorted(found, key=lambda problem: not problem.grave)


def _of_masters(masters: Sequence[Reading]) -> Iterator[Problem]:
    served = {master.role for master in masters if master.serves}
    for master in masters:
        role, grave = ROLES[master.role], master.role != "historyserver"
        if master.role in served and not master.serves and not master.healthy:
            advice = master.problem if master.up else f"{master.node} does not answer."
            yield Problem(False, f"The {role.title} has no standby.", advice)
        elif not master.up:
            advice = f"{role.without_it} `minihadoop logs {master.role}` may say why."
            yield Problem(grave, f"The {role.title} does not answer at {master.address}.", advice)
        elif master.problem:
            yield Problem(grave, f"The {role.title} cannot serve.", master.problem)


def _of_blocks(report: hdfs.Report) -> Iterator[Problem]:
    if report.safe_mode:
        yield Problem(True, "HDFS is in safe mode: files can only be read.", report.safe_mode)
    if report.missing_blocks:
        yield Problem(
            True,
            f"No live node has a good copy of {counted(report.missing_blocks, 'block')}.",
            "Start the nodes that are down. `hdfs fsck /` names the files.",
        )
    if report.under_replicated_blocks:
        live = sum(n.state != "dead" and n.service == "in service" for n in report.nodes)
        short = counted(report.under_replicated_blocks, "block has", "blocks have")
        yield Problem(
            False,
            f"{short} too few copies.",
            f"{counted(report.pending_copies, 'copy is', 'copies are')} being made."
            if report.pending_copies
            else f"Each copy needs a node of its own, and {counted(live, 'is', 'are')} live.",
        )
    if report.corrupt_replicas:
        damaged = counted(report.corrupt_replicas, "copy of a block is", "copies of blocks are")
        yield Problem(False, f"{damaged} damaged.", "Each is replaced from a good one, if any.")
    if report.orphan_replicas:
        yield Problem(
            False,
            f"No file owns {counted(report.orphan_replicas, 'copy', 'copies')} of blocks.",
            "They are newer than the restored namespace. "
            "`hdfs dfsadmin -discardOrphans` frees their space.",
        )
