"""The namespace against a dictionary of paths, across restarts and checkpoints."""

import errno
import posixpath

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from minihadoop.hdfs.errors import FileBusy
from minihadoop.hdfs.namenode.inodes import Folder
from minihadoop.proto.namenode_pb2 import Writer
from tests.hdfs.namenode.simulation import Simulation, options

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(lambda n: "/" + "/".join(n))
sizes = st.sampled_from([0, 1, 60, 100, 101, 250])
flags = st.booleans()


class Model:
    """Each path has a dictionary: a folder's has no size. Operations return an errno, or None."""

    def __init__(self):
        self.entries = {"/": {"mode": 0o755}}

    def is_file(self, path):
        return "size" in self.entries.get(path, ())

    def under(self, path):
        return [each for each in self.entries if each.startswith(f"{path}/")]

    def ancestors(self, path):
        return [path[:index] for index in range(1, len(path)) if path[index] == "/"]

    def missing(self, path):
        if any(map(self.is_file, self.ancestors(path))):
            return errno.ENOTDIR
        return None if path in self.entries else errno.ENOENT

    def not_closed_file(self, path):
        if error := self.missing(path):
            return error
        if not self.is_file(path):
            return errno.EISDIR
        return FileBusy if self.entries[path]["open"] else None

    def add(self, path, parents, entry):
        if self.missing(path) == errno.ENOTDIR:
            return errno.ENOTDIR
        if not parents and posixpath.dirname(path) not in self.entries:
            return errno.ENOENT
        for ancestor in self.ancestors(path):
            self.entries.setdefault(ancestor, {"mode": 0o755})
        self.entries[path] = entry
        return None

    def mkdir(self, path, parents, exist_ok):
        if path in self.entries:
            return None if exist_ok and not self.is_file(path) else errno.EEXIST
        return self.add(path, parents, {"mode": 0o700})

    def create(self, path, parents, overwrite, size, is_open=False):
        if self.is_file(path) and not overwrite:
            return errno.EEXIST
        if path in self.entries and (error := self.not_closed_file(path)):
            return error
        entry = {"mode": 0o644, "size": size, "replication": 3, "open": is_open}
        return self.add(path, parents, entry)

    def delete(self, path, recursive):
        if error := self.missing(path):
            return error
        if self.under(path) and not recursive:
            return errno.ENOTEMPTY
        for each in [path, *self.under(path)]:
            del self.entries[each]
        return None

    def rename(self, path, target, overwrite):
        if error := self.missing(path):
            return error
        if self.missing(target) == errno.ENOTDIR:
            return errno.ENOTDIR
        if posixpath.dirname(target) not in self.entries:
            return errno.ENOENT
        if target == path:
            return None
        if target.startswith(f"{path}/"):
            return errno.EINVAL
        if target in self.entries:
            if not overwrite:
                return errno.EEXIST
            if self.is_file(path) != self.is_file(target):
                return errno.EISDIR if self.is_file(path) else errno.ENOTDIR
            if self.under(target):
                return errno.ENOTEMPTY
        for each in [path, *self.under(path)]:
            self.entries[target + each.removeprefix(path)] = self.entries.pop(each)
        return None


class NamespaceMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.sim, self.model = Simulation("aab", lease_soft_s=1e6, lease_hard_s=1e6), Model()

    def expect(self, error, action, *arguments, **keywords):
        if error is None:
            action(*arguments, **keywords)
        else:
            with pytest.raises(OSError) as caught:
                action(*arguments, **keywords)
            assert error in (caught.value.errno, caught.type)
            assert not self.sim.core.namespace.unjournaled, "a refused call changed something"
        self.sim.commit()

    def some_path(self, data):
        """As often one that exists as not."""
        return data.draw(
            paths | st.sampled_from(sorted(self.model.entries.keys() - {"/"} or ["/a"]))
        )

    @rule(path=paths, parents=flags, exist_ok=flags)
    def mkdir(self, path, parents, exist_ok):
        error, sim = self.model.mkdir(path, parents, exist_ok), self.sim
        self.expect(error, sim.core.tree.make_folder, sim.root, path, 0o700, parents, exist_ok)

    @rule(path=paths, parents=flags, overwrite=flags, size=sizes)
    def write(self, path, parents, overwrite, size):
        error = self.model.create(path, parents, overwrite, size)
        self.expect(error, self.sim.write, path, size, parents=parents, overwrite=overwrite)

    @rule(path=paths, overwrite=flags)
    def write_small(self, path, overwrite):
        sim = self.sim
        (block,) = sim.core.writes.reserve([7], 3, Writer())
        sim.commit()
        for name in sim.pipeline(block):
            sim.nodes[name].put(block.id, block.stamp, 7)
        error, chosen = self.model.create(path, True, overwrite, 7), options(overwrite=overwrite)
        self.expect(error, sim.core.writes.publish, sim.root, [(path, block.id)], chosen, ())

    @rule(path=paths, size=sizes)
    def write_and_leave_open(self, path, size):
        def write():
            opened = sim.core.writes.create(sim.root, path, options(), "slow", atomic=False)
            sim.core.writes.flush(opened, sim.fill(opened, size), durable=True)

        sim = self.sim
        self.expect(self.model.create(path, True, False, size, is_open=True), write)

    @precondition(lambda self: any(entry.get("open") for entry in self.model.entries.values()))
    @rule()
    def close(self):
        path = min(path for path, entry in self.model.entries.items() if entry.get("open"))
        opened = self.sim.core.leases.held(self.sim.find(path).id, "slow")
        self.sim.close(opened, opened.file.blocks[-1].size if opened.file.blocks else 0)
        self.model.entries[path]["open"] = False

    @rule(data=st.data(), size=sizes)
    def append(self, data, size):
        error = self.model.not_closed_file(path := self.some_path(data))
        self.expect(error, self.sim.append, path, size)
        if not error:
            self.model.entries[path]["size"] += size

    @rule(data=st.data(), size=sizes)
    def truncate(self, data, size):
        error = self.model.not_closed_file(path := self.some_path(data))
        if not error:
            size = self.model.entries[path]["size"] = min(size, self.model.entries[path]["size"])
        self.expect(error, self.sim.core.writes.truncate, self.sim.root, path, size)

    @rule(data=st.data(), recursive=flags)
    def delete(self, data, recursive):
        error = self.model.delete(path := self.some_path(data), recursive)
        self.expect(error, self.sim.core.tree.delete, self.sim.root, path, recursive, False)

    @rule(data=st.data(), overwrite=flags)
    def rename(self, data, overwrite):
        path, target = self.some_path(data), self.some_path(data)
        error = self.model.rename(path, target, overwrite)
        self.expect(error, self.sim.core.tree.rename, self.sim.root, path, target, overwrite)

    @rule(data=st.data(), mode=st.sampled_from([0o600, 0o1777]), replication=st.integers(1, 3))
    def set_attributes(self, data, mode, replication):
        tree, root, path = self.sim.core.tree, self.sim.root, self.some_path(data)
        self.expect(self.model.missing(path), tree.set_access, root, path, None, None, mode)
        self.model.entries.get(path, {})["mode"] = mode
        if self.model.is_file(path):
            self.expect(None, tree.set_replication, root, path, replication)
            self.model.entries[path]["replication"] = replication

    @rule()
    def checkpoint(self):
        self.sim.checkpoint()

    @rule()
    def restart(self):
        before = self.describe(everything=True)
        self.sim.restart()
        assert self.describe(everything=True) == before

    @invariant()
    def agrees_with_the_model(self):
        self.sim.run(1)
        assert self.describe() == self.model.entries
        files = [entry for entry in self.model.entries.values() if "size" in entry]
        assert self.sim.find("/").space == sum(f["size"] * f["replication"] for f in files)

    def describe(self, everything=False):
        namespace, found = self.sim.core.namespace, {}
        for folder in namespace.root.tree():
            for name, inode in [("", folder), *folder.children.items()]:
                entry = {"mode": inode.access.mode}
                if not isinstance(inode, Folder):
                    entry |= {"size": inode.size, "replication": inode.replication}
                    entry["open"] = inode.id in namespace.open_files
                    assert all(self.sim.holders(block) for block in inode.blocks)
                if everything:
                    blocks = [(b.id, b.stamp, b.size) for b in getattr(inode, "blocks", ())]
                    entry["rest"] = inode.id, inode.mtime_ms, inode.atime_ms, inode.access, blocks
                found[posixpath.join(folder.path, name) if name else folder.path] = entry
        return found


TestNamespace = NamespaceMachine.TestCase
TestNamespace.settings = settings(
    max_examples=30, stateful_step_count=40, deadline=None, derandomize=True, database=None
)
