"""YARN's REST interface, at /ws/v1/cluster."""

from aiohttp import web

from minihadoop.gateways.yarn import applications, cluster, submission


def mount(app: web.Application) -> None:
    # Submission comes first: `apps/new-application` would pass for an application's id.
    for module in (submission, applications, cluster):
        module.api.mount(app, "/ws/v1/cluster")
