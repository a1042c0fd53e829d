"""The first page: what is wrong, the nodes, the queues and what runs."""

from minihadoop.console.pages.applications import Work
from minihadoop.console.views import health
from minihadoop.console.visit import Page, Visit, unless_away

_RECENT = 5
_MOST_RUNNING = 20


def overview(visit: Visit) -> Page:
    clients, daemons = visit.clients, visit.daemons()
    masters = [
        each for each in daemons if each.role in ("namenode", "resourcemanager", "historyserver")
    ]
    up = {master.role for master in masters if master.serves}
    report = unless_away(clients.admin.report) if "namenode" in up else None
    yarn = clients.yarn
    totals = unless_away(yarn.cluster) if "resourcemanager" in up else None
    compute, containers, queues, applications = (
        (yarn.nodes(), yarn.containers(), yarn.queues(), yarn.applications())
        if totals
        else ([], [], [], [])
    )
    listed = [(node.name, node.rack) for node in clients.config.nodes]
    nodes = health.machines(listed, report.nodes if report else (), compute, daemons, containers)
    running = [each for each in applications if not each.state.is_final]
    ended = [each for each in applications if each.state.is_final]
    return Page(
        "cluster.html",
        problems=health.problems(masters, report, nodes),
        roles=health.ROLES,
        masters=masters,
        hdfs=report,
        disks=[disk for disk in report.nodes if disk.state != "dead"] if report else [],
        yarn=totals,
        nodes=nodes,
        racks=health.racks(nodes),
        queues=queues,
        names={each.id: each.name for each in applications},
        running=len(running),
        work=list(map(Work.of_application, running[:_MOST_RUNNING] + ended[: -_RECENT - 1 : -1])),
    )
