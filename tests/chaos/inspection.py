"""What a cluster must come back to once its faults have healed."""

import re
import time

from minihadoop import FileSystem
from minihadoop.cluster.logs import log_file
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.client.admin import Admin
from minihadoop.mapreduce.client.specs import STAGING_ROOT
from minihadoop.yarn.client import YarnClient
from tests.chaos.lab import NODES
from tests.chaos.workloads import FILES

_AILMENTS = (
    "safe_mode",
    "open_files",
    "missing_blocks",
    "under_replicated_blocks",
    "misplaced_blocks",
    "over_replicated_blocks",
    "corrupt_replicas",
    "orphan_replicas",
)


class Inspector:
    """Each `*_troubles` yields what is amiss just now. Trouble counts only if it lasts."""

    def __init__(self, lab):
        self._lab = lab
        self._fs, self._admin, self._yarn = FileSystem(), Admin(), YarnClient()

    def lasting(self, patience_s, *looks):
        deadline = time.monotonic() + patience_s
        while True:
            self._lab.revive()
            try:
                troubles = next(filter(None, (list(look()) for look in looks)), [])
            except (MiniHadoopError, OSError) as error:
                troubles = [f"no answer: {error!r}"]
            if not troubles or time.monotonic() > deadline:
                return troubles
            time.sleep(0.5)

    def membership_troubles(self):
        for role, nodes in (
            ("DataNode", self._admin.report().nodes),
            ("NodeManager", self._yarn.nodes()),
        ):
            states = {node.name: node.state for node in nodes}
            for node in NODES:
                if states.get(node) not in ("live", "RUNNING"):
                    yield f"not back: the {role} of {node} is {states.get(node)}"

    def replication_troubles(self):
        report = self._admin.report()
        for name in _AILMENTS:
            if getattr(report, name):
                yield f"not recovered: {name} is {getattr(report, name)}"

    def disk_troubles(self):
        """The disks must hold three replicas of each block, all alike, and nothing else."""
        found = {
            (node, int(re.search(r"\d+", path.name)[0])): path
            for node in NODES
            for kind in ("finished/*", "open", "drafts")
            for path in self._lab.folder(DaemonId("datanode", node)).glob(f"data/{kind}/*_*")
        }
        for file in self._fs.walk("/", locations=True):
            for block in file.blocks:
                paths = [found.pop((node, block.block_id), None) for node in block.nodes]
                contents = {path and path.read_bytes() for path in paths}
                if len(paths) != file.replication or len(contents) > 1 or None in contents:
                    yield f"not recovered: a block of {file.path} is {paths} on {block.nodes}"
        yield from (f"left behind: {path}" for path in found.values())

    def job_troubles(self):
        for application in self._yarn.applications():
            if not application.cleaned_up:
                yield f"not ended: {application.id} is {application.state}"
        for node in NODES:
            yield from (f"left behind: {process}" for process in self._lab.containers(node))
            folder = self._lab.folder(DaemonId("nodemanager", node))
            for kind in ("apps", "containers"):
                yield from (f"left behind: {path}" for path in (folder / kind).iterdir())
        yield from (f"left behind: {each}" for each in self._yarn.containers())
        for file in self._fs.walk("/"):
            if re.search(f"/_temporary|_COPYING_|^{STAGING_ROOT}/.*/", file.path):
                yield f"left behind: {file.path}"

    def read(self, path):
        return self._fs.read_bytes(path)

    def files(self):
        found = self._fs.walk(FILES, locations=True) if self._fs.exists(FILES) else ()
        return {file.path: self._fs.read_bytes(file) for file in found if not file.is_dir}

    def crashes(self):
        """A fault may stop a daemon with a message, but never with a traceback."""
        for daemon in self._lab.host_of:
            text = log_file(self._lab.config, daemon).read_text(errors="replace")
            for last_line in set(re.findall(r"^Traceback.*\n(?: .*\n)+(.*)", text, re.MULTILINE)):
                yield f"a traceback in the log of {daemon}: {last_line}"
