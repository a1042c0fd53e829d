import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.mini import MiniCluster


def test_every_daemon_is_watched_and_its_death_shows(http):
    with MiniCluster(nodes=1) as cluster:
        url = cluster.webhdfs_url

        def metrics():
            families = text_string_to_metric_families(http.get(f"{url}/metrics").text)
            samples = [sample for family in families for sample in family.samples]
            return {(s.name, s.labels["role"], s.labels["node"]): s.value for s in samples}

        cluster.fs.write_bytes("/a", b"x")
        samples = metrics()
        daemons = {(daemon.role, daemon.node or "") for daemon in cluster.daemons()}
        assert {
            key[1:] for key, up in samples.items() if key[0] == "minihadoop_up" and up
        } == daemons
        assert samples["minihadoop_namenode_files", "namenode", ""] == 1
        assert http.get(f"{url}/health/daemons").json()["healthy"]

        cluster.kill("namenode")
        health = http.get(f"{url}/health/daemons")
        ill = [daemon for daemon in health.json()["daemons"] if not daemon["healthy"]]
        assert health.status_code == 503 and "Cannot reach the namenode" in ill[0]["problem"]
        samples = metrics()
        assert samples["minihadoop_up", "namenode", ""] == 0
        assert samples["minihadoop_up", "datanode", "node1"] == 1
        assert http.get(f"{url}/health").ok

        cluster.kill("console")
        with (
            socket.create_server(("127.0.0.1", cluster.config.web.port)),
            pytest.raises(ClusterError, match=r"web\.port"),
        ):
            cluster.start_daemon("console")
