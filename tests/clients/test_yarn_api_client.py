"""The unmodified yarn-api-client, with no set-up but the address."""

import uuid

import pytest
from yarn_api_client import ResourceManager
from yarn_api_client.errors import APIError

from tests.support import wait_until


@pytest.fixture
def manager(cluster, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return ResourceManager([cluster.yarn_url])


def submission(manager, command, **more):
    return {
        "application-id": manager.cluster_new_application().data["application-id"],
        "am-container-spec": {"commands": {"command": command}},
        "resource": {"memory": 128, "vCores": 1},
        "max-app-attempts": 1,
        **more,
    }


def test_the_cluster(manager):
    assert manager.cluster_information().data["clusterInfo"]["state"] == "STARTED"
    metrics = manager.cluster_metrics().data["clusterMetrics"]
    nodes = manager.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
    assert metrics["activeNodes"] == metrics["totalNodes"] == len(nodes) == 3
    assert metrics["totalMB"] == sum(node["totalResource"]["memory"] for node in nodes)
    assert manager.cluster_node(nodes[1]["id"]).data["node"]["nodeHostName"] == "node2"
    assert manager.cluster_nodes(states=["NEW"]).data["nodes"]["node"] == []
    queue = manager.cluster_scheduler_queue("default")
    assert manager.cluster_queue_partition(queue, "")["absoluteCapacity"] == 100


def test_submit_follow_and_kill(manager, fs, folder, tmp_path):
    kind, seen = f"Kind{uuid.uuid4().hex}", tmp_path / "seen"
    fs.write_bytes(f"{folder}/greeting", b"hello ")
    command = f"(cat shipped; echo {{{{WHO}}}}) > <LOG_DIR>/x; mv <LOG_DIR>/x {seen}; sleep 100"
    asked = submission(manager, command, **{"application-name": "a <b>", "application-type": kind})
    asked["application-tags"] = {"tag": ["Nightly"]}
    asked["am-container-spec"] |= {
        "environment": {"entry": [{"key": "WHO", "value": "world"}]},
        "local-resources": {
            "entry": [{"key": "shipped", "value": {"resource": f"hdfs://{folder}/greeting"}}]
        },
    }
    id = asked["application-id"]
    manager.cluster_submit_application(asked)
    try:
        wait_until(lambda: seen.exists() and seen.read_text() == "hello world\n")
        found = manager.cluster_applications(application_types=[kind], application_tags=["nightly"])
        assert [(app["id"], app["name"]) for app in found.data["apps"]["app"]] == [(id, "a <b>")]
        assert not manager.cluster_applications(application_types=[kind], user="other").data["apps"]
        [attempt] = manager.cluster_application_attempts(id).data["appAttempts"]["appAttempt"]
        where = id, attempt["appAttemptId"]
        assert manager.cluster_application_attempt_info(*where).data["id"] == 1
        [container] = manager.cluster_application_attempt_containers(*where).data["container"]
        master = manager.cluster_application_attempt_container_info(*where, attempt["containerId"])
        assert master.data["allocatedMB"] == container["allocatedMB"] == 128
        assert manager.cluster_change_application_queue(id, "default").data == {"queue": "default"}
    finally:
        assert manager.cluster_application_kill(id).data == {"state": "KILLED"}
    assert manager.cluster_application(id).data["app"]["finalStatus"] == "KILLED"
    counts = manager.cluster_application_statistics(["KILLED"], [kind]).data["appStatInfo"]
    assert counts["statItem"] == [{"state": "KILLED", "type": kind.lower(), "count": 1}]


def test_refusals(manager):
    def refusal(call, *arguments, **options):
        with pytest.raises(APIError) as caught:
            call(*arguments, **options)
        return str(caught.value)

    submit = manager.cluster_submit_application
    assert "NotFoundException" in refusal(manager.cluster_application, "application_1_0001")
    assert "BadRequestException" in refusal(manager.cluster_application, "nonsense")
    assert "status: 404" in refusal(manager.cluster_node, "nowhere:1")
    assert "status: 404" in refusal(manager.cluster_reservations)
    assert "status: 400" in refusal(manager.cluster_applications, limit="many")
    assert "am-container-spec" in refusal(submit, {"application-id": "application_1_0001"})
    assert "status: 400" in refusal(submit, submission(manager, "true", resource={"memory": 10**9}))
    assert "status: 400" in refusal(
        submit, submission(manager, "true", resource={"memory": 10**30})
    )
    assert "status: 400" in refusal(submit, submission(manager, "true", queue="none"))
