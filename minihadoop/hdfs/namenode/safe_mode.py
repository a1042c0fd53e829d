"""When the file system is read-only, and why."""

from collections.abc import Callable

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.errors import ManualSafeMode, SafeMode
from minihadoop.hdfs.namenode.namespace import Namespace

_LEAVE = "`hdfs dfsadmin -safemode leave`"


class Safety:
    def __init__(
        self, namespace: Namespace, config: HdfsConfig, clock: Callable[[], float]
    ) -> None:
        self._namespace = namespace
        self._config = config
        self._clock = clock
        self._grace_ends_at = clock() + config.safe_mode_grace_s
        self._located: tuple[int, int] | None = None  # for this set of live nodes, so many blocks
        self.starting = True
        self.manual = False
        # Set in a standby once the active NameNode has gone on, whatever blocks it lacks.
        self.threshold_waived = False

    @property
    def on(self) -> bool:
        return self.starting or self.manual

    @property
    def expects_reports(self) -> bool:
        """Whether a block without replicas is more likely unreported than lost."""
        return self.starting and (
            self._clock() < self._grace_ends_at
            or any(node.connected and not node.live for node in self._namespace.nodes)
        )

    def update(self) -> None:
        if self.starting and (
            not self._absent() or (not self.expects_reports and self._found() >= self._needed())
        ):
            self.starting = False

    def require_off(self) -> None:
        if self.on:
            kind = ManualSafeMode if self.manual else SafeMode
            raise kind(f"Name node is in safe mode. {self.reason()}")

    def reason(self) -> str:
        if self.manual:
            return f"It was turned on by hand; {_LEAVE} turns it off."
        if not self.starting:
            return ""
        return (
            f"It awaits the block reports of {', '.join(self._absent())}; {self._found()} of "
            f"{len(self._namespace.blocks.by_id)} blocks are reported, and {self._needed()} are "
            f"needed to go on without them. Start those nodes, or give them up with {_LEAVE}."
        )

    def _absent(self) -> list[str]:
        return [node.name for node in self._namespace.nodes if node.in_service and not node.live]

    def _needed(self) -> int:
        total = 0 if self.threshold_waived else len(self._namespace.blocks.by_id)
        return total - int(total * (1 - self._config.safe_mode_threshold))

    def _found(self) -> int:
        blocks, live = self._namespace.blocks, self._namespace.nodes.live
        if self._located is None or self._located[0] != live:
            count = sum(1 for block in blocks.by_id.values() if block.holders & live)
            self._located = live, count + len(blocks.open)
        return self._located[1]
