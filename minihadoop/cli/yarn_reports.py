"""YARN's reports, laid out as Hadoop prints them."""

import time
from collections.abc import Iterable, Sequence

from minihadoop.common.config import Config
from minihadoop.yarn import ids
from minihadoop.yarn.model import Resources
from minihadoop.yarn.reports import (
    ApplicationReport,
    AttemptReport,
    ContainerReport,
    LogFile,
    NodeReport,
    QueueReport,
)

_NONE = "N/A"


def application_table(config: Config, reports: Iterable[ApplicationReport]) -> str:
    return _table(
        "Application-Id:30,Application-Name:20,Application-Type:20,User:10,Queue:10,State:18,"
        "Final-State:18,Progress:15,Tracking-URL:35",
        [
            (r.id, r.name, r.type, r.user, r.queue, r.state, r.final_status, _progress(r), url)
            for r in reports
            for url in [_tracking_url(config, r.id)]
        ],
    )


def application_status(config: Config, report: ApplicationReport) -> str:
    seconds = f"{report.memory_mb_seconds:.0f} MB-seconds, {report.core_seconds:.0f} vcore-seconds"
    return _fields(
        "Application Report : ",
        ("Application-Id", report.id),
        ("Application-Name", report.name),
        ("Application-Type", report.type),
        ("User", report.user),
        ("Queue", report.queue),
        ("Application Priority", 0),
        ("Start-Time", report.start_ms),
        ("Finish-Time", report.finish_ms),
        ("Progress", _progress(report)),
        ("State", report.state),
        ("Final-State", report.final_status),
        ("Tracking-URL", _tracking_url(config, report.id)),
        ("RPC Port", -1),
        ("AM Host", report.attempts[-1].container.node if report.attempts else _NONE),
        ("Aggregate Resource Allocation", seconds),
        ("Diagnostics", report.waiting_reason or report.diagnostics),
        ("Unmanaged Application", "false"),
    )


def attempt_table(config: Config, report: ApplicationReport) -> str:
    url = _tracking_url(config, report.id)
    return _table(
        "ApplicationAttempt-Id:30,State:20,AM-Container-Id:35,Tracking-URL:35",
        [
            (ids.attempt_id(report.id, each.number), each.state, each.container.id, url)
            for each in report.attempts
        ],
    )


def attempt_status(config: Config, application_id: str, attempt: AttemptReport) -> str:
    return _fields(
        "Application Attempt Report : ",
        ("ApplicationAttempt-Id", ids.attempt_id(application_id, attempt.number)),
        ("State", attempt.state),
        ("AMContainer", attempt.container.id),
        ("Tracking-URL", _tracking_url(config, application_id)),
        ("RPC Port", -1),
        ("AM Host", attempt.container.node),
        ("Diagnostics", attempt.diagnostics),
    )


def container_table(config: Config, reports: Iterable[ContainerReport]) -> str:
    return _table(
        "Container-Id:30,Start Time:20,Finish Time:20,State:20,Host:20,Node Http Address:20,"
        "LOG-URL:35",
        [
            (c.id, _date(r.start_ms), _date(r.finish_ms), r.state, c.node, c.node_address, url)
            for r in reports
            for c, url in [(r.container, _logs_url(config, r.application_id))]
        ],
    )


def container_status(config: Config, report: ContainerReport) -> str:
    return _fields(
        "Container Report : ",
        ("Container-Id", report.container.id),
        ("Start-Time", report.start_ms),
        ("Finish-Time", report.finish_ms),
        ("State", report.state),
        ("LOG-URL", _logs_url(config, report.application_id)),
        ("Host", report.container.node),
        ("NodeHttpAddress", report.container.node_address),
        ("Diagnostics", report.diagnostics),
    )


def node_table(nodes: Sequence[NodeReport], details: bool) -> str:
    header, *rows = _table(
        "Node-Id:16,Node-State:15,Node-Http-Address:17,Number-of-Running-Containers:28",
        [(_node_id(n), n.state, n.address, n.running_containers) for n in nodes],
    ).split("\n")
    lines = [f"Total Nodes:{len(nodes)}", header]
    for node, row in zip(nodes, rows, strict=True):
        lines.append(row)
        if details:
            lines.append(
                _fields(
                    "Detailed Node Information :",
                    ("Configured Resources", _resources(node.capacity)),
                    ("Allocated Resources", _resources(node.used)),
                    ("Resource Utilization by Containers", f"PMem:{node.resident_mb} MB"),
                    ("Node-Labels", ""),
                )
            )
    return "\n".join(lines)


def node_status(node: NodeReport) -> str:
    return _fields(
        "Node Report : ",
        ("Node-Id", _node_id(node)),
        ("Rack", node.rack),
        ("Node-State", node.state),
        ("Node-Http-Address", node.address),
        ("Last-Health-Update", _date(node.last_heard_ms)),
        ("Health-Report", node.problem),
        ("Containers", node.running_containers),
        ("Memory-Used", f"{node.used.memory_mb}MB"),
        ("Memory-Capacity", f"{node.capacity.memory_mb}MB"),
        ("CPU-Used", f"{node.used.cores} vcores"),
        ("CPU-Capacity", f"{node.capacity.cores} vcores"),
        ("Node-Labels", ""),
        ("Resource Utilization by Containers", f"PMem:{node.resident_mb} MB"),
    )


def queue_table(queues: Sequence[QueueReport]) -> str:
    table = _table(
        "Queue Name:20,State:10,Capacity:10,Current Capacity:16,Maximum Capacity:16,Weight:8,"
        "Running Apps:12,Waiting Apps:12",
        [
            (
                q.name,
                "RUNNING",
                *_shares(q),
                q.weight,
                q.running_applications,
                q.waiting_applications,
            )
            for q in queues
        ],
    )
    return f"{len(queues)} queues were found : \n{table}"


def queue_status(queue: QueueReport, preemption: bool) -> str:
    capacity, current, maximum = _shares(queue)
    return _fields(
        f"Queue Information : \nQueue Name : {queue.name}",
        ("State", "RUNNING"),
        ("Capacity", capacity),
        ("Current Capacity", current),
        ("Maximum Capacity", maximum),
        ("Default Node Label expression", "<DEFAULT_PARTITION>"),
        ("Accessible Node Labels", "*"),
        ("Preemption", "enabled" if preemption else "disabled"),
    )


def log_header(file: LogFile) -> str:
    container = f"Container: {file.container_id} on {file.node}"
    return (
        f"{container}\nLogAggregationType: {'AGGREGATED' if file.gathered else 'LOCAL'}\n"
        f"{'=' * len(container)}\nLogType:{file.name}\n"
        f"LogLastModifiedTime:{_date(file.modified_ms)}\nLogLength:{file.size}\nLogContents:"
    )


def log_footer(file: LogFile) -> str:
    end = f"End of LogType:{file.name}"
    return f"\n{end}\n{'*' * (len(end) + 50)}\n"


def _tracking_url(config: Config, application_id: str) -> str:
    """The console leads from there to a job's page, or else to the application's."""
    return f"{config.web.console_url(tls=config.tls)}cluster/app/{application_id}"


def _logs_url(config: Config, application_id: str) -> str:
    return f"{config.web.console_url(tls=config.tls)}applications/{application_id}"


def _table(columns: str, rows: Iterable[Sequence[object]]) -> str:
    """`columns` lists each as TITLE:WIDTH. Users' names cannot break a row or a cell."""
    titles, widths = zip(*(column.split(":") for column in columns.split(",")), strict=True)
    return "\n".join(
        "\t".join(
            _one_line(cell).rjust(int(width)) for cell, width in zip(row, widths, strict=True)
        )
        for row in (titles, *rows)
    )


def _one_line(value: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _fields(title: str, *fields: tuple[str, object]) -> str:
    shown = (f"\t{n} : {value if n == 'Diagnostics' else _one_line(value)}" for n, value in fields)
    return "\n".join((title, *shown))


def _progress(report: ApplicationReport) -> str:
    return f"{round(report.progress * 100, 2):g}%"


def _shares(queue: QueueReport) -> list[str]:
    """Hadoop gives current use as a part of the guarantee, and writes 0.0 as .0."""
    current = queue.used_share / (queue.capacity or 1)
    return [
        f"{share:.1%}".removeprefix("0") for share in (queue.capacity, current, queue.max_capacity)
    ]


def _resources(size: Resources) -> str:
    return f"<memory:{size.memory_mb}, vCores:{size.cores}>"


def _node_id(node: NodeReport) -> str:
    return f"{node.name}:{node.address.rpartition(':')[2]}"


def _date(ms: int) -> str:
    return time.strftime("%a %b %d %H:%M:%S %z %Y", time.localtime(ms / 1000)) if ms else _NONE
