"""`hdfs fsck`: the health of every block below a path."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from minihadoop.hdfs.client import BlockLocation, FileStatus, FileSystem
from minihadoop.hdfs.client.admin import Admin, Report
from minihadoop.hdfs.shell.command import FAILED, UsageError
from minihadoop.hdfs.shell.formats import java_date

USAGE = """\
Usage: hdfs fsck <path> [-list-corruptfileblocks | [-delete | -openforwrite]
                 [-files [-blocks [-locations | -racks]]]]
  -files                   print each file
  -blocks                  and its blocks
  -locations, -racks       and the nodes that hold them, without or with their racks
  -openforwrite            also check the files that are being written
  -list-corruptfileblocks  print only the blocks that are missing, and their files
  -delete                  delete those files for good; start any stopped node first"""

_LIST = "-list-corruptfileblocks"
_FLAGS = {"-files", "-blocks", "-locations", "-racks", "-openforwrite", "-delete", _LIST}


def run(words: list[str]) -> int:
    flags = {word for word in words if word.startswith("-")}
    paths = [word for word in words if word not in flags]
    if unknown := flags - _FLAGS:
        raise UsageError(f"Illegal option {min(unknown)}")
    if len(paths) > 1 or not words:
        raise UsageError(f"give one path to check, not {len(paths)}")
    with FileSystem() as fs, Admin(fs.config) as admin:
        top = fs.stat(paths[0] if paths else "/", locations=True)
        entries = _entries(fs, top)
        if _LIST in flags:
            return _list_corrupt(top.path, entries)
        started = time.time()
        print(f"FSCK started by {fs.user} for path {top.path} at {java_date(started)}\n")
        check = _Check(flags, admin.report())
        for status in entries:
            if not check.visit(status) and "-delete" in flags:
                fs.delete(status.path, missing_ok=True)
                print(f"{status.path}: Deleted")
        check.print_summary(fs.config.hdfs.replication)
    ended = time.time()
    print(f"FSCK ended at {java_date(ended)} in {(ended - started) * 1000:.0f} milliseconds\n\n")
    print(f"The filesystem under path '{top.path}' is {check.verdict}")
    return 0 if check.verdict == "HEALTHY" else FAILED


def _entries(fs: FileSystem, top: FileStatus) -> Iterator[FileStatus]:
    yield top
    if top.is_dir:
        yield from fs.walk(top.path, locations=True)


def _list_corrupt(path: str, entries: Iterable[FileStatus]) -> int:
    lost = [
        f"blk_{block.block_id}\t{status.path}"
        for status in entries
        for block in status.blocks
        if not block.nodes and not block.is_open
    ]
    if lost:
        print(f"The list of corrupt blocks under path '{path}' are:", *lost, sep="\n")
    print(f"The filesystem under path '{path}' has {len(lost)} CORRUPT blocks")
    return FAILED if lost else 0


class _Check:
    def __init__(self, flags: set[str], report: Report) -> None:
        self._flags = flags
        self._nodes = [node for node in report.nodes if node.state != "dead"]
        self._serving = {node.name for node in self._nodes if node.service == "in service"}
        self._racks = len({node.rack for node in self._nodes if node.name in self._serving})
        self._totals: Counter[str] = Counter()
        if report.safe_mode:
            print(f"Safe mode is ON. {report.safe_mode}", file=sys.stderr)

    @property
    def verdict(self) -> str:
        return "CORRUPT" if self._totals["missing"] + self._totals["corrupt"] else "HEALTHY"

    def visit(self, status: FileStatus) -> bool:
        """Count and print one entry. False if it lacks a block."""
        path, shows_files = status.path, "-files" in self._flags
        if status.is_dir:
            self._totals["folders"] += 1
            if shows_files:
                print(f"{path} <dir>")
            return True
        if status.is_open and "-openforwrite" not in self._flags:
            self._totals["open"] += 1
            return True
        self._totals.update(files=1, size=status.size, blocks=len(status.blocks))
        faults = [fault for block in status.blocks for fault in self._judge(status, block)]
        lost = [block.length for block in status.blocks if not block.nodes and not block.is_open]
        if lost:
            faults.append(f"MISSING {len(lost)} blocks of total size {sum(lost)} B.")
        if shows_files or status.is_open:
            print(
                f"{path} {status.size} bytes, replicated: replication={status.replication}, "
                f"{len(status.blocks)} block(s){', OPENFORWRITE' * status.is_open}: "
                f"{'' if faults else ' OK'}"
            )
        for fault in faults:
            print(f"{path}: {fault}")
        if shows_files and "-blocks" in self._flags:
            for number, block in enumerate(status.blocks):
                print(f"{number}. {_name(block)} len={block.length} {self._replicas(block)}")
            print()
        return not lost

    def _judge(self, file: FileStatus, block: BlockLocation) -> Iterator[str]:
        wanted, live = file.replication, len(self._serving.intersection(block.nodes))
        self._totals.update(
            wanted=wanted,
            replicas=live,
            readable=bool(block.nodes),
            over=live > wanted,
        )
        if block.is_open:
            return
        if not block.nodes:
            self._totals["corrupt" if block.corrupt else "missing"] += 1
            if block.corrupt:
                yield f"CORRUPT block {_name(block)} on {', '.join(block.damaged)}"
        elif live < wanted:
            self._totals.update(under=1, lacking=wanted - live)
            yield (
                f" Under replicated {_name(block)}. Target Replicas is {wanted} but found {live} "
                f"live replica(s), {len(block.nodes) - live} decommissioning replica(s)."
            )
        elif len(set(block.racks)) < min(2, wanted, self._racks):
            self._totals["misplaced"] += 1
            yield (
                f" Replica placement policy is violated for {_name(block)}. "
                "Block should be additionally replicated on 1 more rack(s)."
            )

    def _replicas(self, block: BlockLocation) -> str:
        if not block.nodes:
            return "MISSING!"
        count = f"Live_repl={len(self._serving.intersection(block.nodes))}"
        if "-racks" in self._flags:
            places = [f"{node.rack}/{node.name}" for node in block.endpoints]
        elif "-locations" in self._flags:
            places = [
                f"DatanodeInfoWithStorage[{n.address},{n.name},DISK]" for n in block.endpoints
            ]
        else:
            return count
        return f"{count}  [{', '.join(places)}]"

    def print_summary(self, default_replication: int) -> None:
        totals = self._totals
        blocks = totals["blocks"] or 1

        def share(name: str, whole: int = blocks) -> str:
            return f"{totals[name]} ({round(100 * totals[name] / whole, 5)} %)"

        being_written = f" (Files currently being written: {totals['open']})" * bool(totals["open"])
        print(
            f"\nStatus: {self.verdict}",
            f"Number of data-nodes:\t{len(self._nodes)}",
            f"Number of racks:\t\t{len({node.rack for node in self._nodes})}",
            f"Total dirs:\t\t\t{totals['folders']}",
            "Total symlinks:\t\t0\n\nReplicated Blocks:",
            f"Total size:\t{totals['size']} B",
            f"Total files:\t{totals['files']}{being_written}",
            f"Total blocks (validated):\t{totals['blocks']} "
            f"(avg. block size {totals['size'] // blocks} B)",
            f"Minimally replicated blocks:\t{share('readable')}",
            f"Over-replicated blocks:\t{share('over')}",
            f"Under-replicated blocks:\t{share('under')}",
            f"Mis-replicated blocks:\t\t{share('misplaced')}",
            f"Default replication factor:\t{default_replication}",
            f"Average block replication:\t{round(totals['replicas'] / blocks, 5)}",
            f"Missing blocks:\t\t{totals['missing']}",
            f"Corrupt blocks:\t\t{totals['corrupt']}",
            f"Missing replicas:\t\t{share('lacking', totals['wanted'] or 1)}",
            sep="\n ",
        )


def _name(block: BlockLocation) -> str:
    return f"blk_{block.block_id}_{block.stamp}"
