"""The Docker runtime, on the real engine."""

import sys

import pytest

from minihadoop.cluster.mini import MiniCluster
from minihadoop.yarn.client import ContainerSpec, LocalFile, Reason, Resources, YarnClient
from minihadoop.yarn.nodemanager.runtimes.docker import LABEL
from tests.support import ROOT, wait_until
from tests.yarn import programs
from tests.yarn.programs import entry, run_one, shell, start, text_of

pytestmark = pytest.mark.external


def containers_of(engine, image):
    return engine.api.containers(all=True, filters={"ancestor": image})


def test_a_command_gets_its_files_variables_mounts_and_logs(yarn, fs, folder, image, tmp_path):
    fs.write_many({f"{folder}/file": b"file\n", f"{folder}/tree/leaf": b"leaf\n"})
    (tmp_path / "mounted").write_text("mounted\n")
    spec = shell(
        "cat /only-in-the-image file tree/leaf /data/mounted; echo $WORD; echo >/data/new; exit 3",
        image=image,
        env={"WORD": "a 'word'"},
        files={name: LocalFile(f"{folder}/{name}") for name in ("file", "tree")},
        mounts=[f"{tmp_path}:/data:ro"],
    )
    finished, output = run_one(yarn, spec)
    assert output == "file\nleaf\nmounted\na 'word'\n"
    assert (finished.reason, finished.exit_code) == (Reason.EXITED, 3)
    assert "Read-only file system" in finished.diagnostics


def test_hadoops_variables_choose_the_image(yarn, image):
    env = {"YARN_CONTAINER_RUNTIME_TYPE": "docker", "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE": image}
    finished, _ = run_one(yarn, shell("cat /only-in-the-image", env=env))
    assert finished.succeeded, finished.diagnostics


def test_an_entry_pipes_bytes_through_a_command_in_an_image(yarn, image):
    _, output = run_one(yarn, entry(programs.pipe_through_an_image, payload=image.encode()))
    assert output == "5 True\n"


def test_an_entry_runs_in_an_image_that_has_minihadoop(yarn, image):
    folders = {"/lib", "/usr/lib", sys.base_prefix, sys.prefix, str(ROOT)}
    mounts = [f"{folder}:{folder}:ro" for folder in folders]
    spec = entry(programs.use_hdfs_from_an_image, image=image, python=sys.executable, mounts=mounts)
    finished, output = run_one(yarn, spec, resources=Resources(1, 256))
    assert output == "True True\n", finished.diagnostics


def test_the_memory_limit_holds(yarn, image):
    spec = ContainerSpec(command=["tail", "/dev/zero"], image=image)
    finished, _ = run_one(yarn, spec, resources=Resources(1, 16))
    assert finished.reason is Reason.OUT_OF_MEMORY
    assert "limit is 16 MB" in finished.diagnostics
    assert "Docker killed it" in finished.diagnostics


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"command": ["absent"]}, "'absent' in the image"), ({"mounts": ["data"]}, "/source:/target")],
)
def test_a_failed_launch_says_why(yarn, image, changes, words):
    finished, _ = run_one(yarn, ContainerSpec(**{"command": ["sh"], "image": image} | changes))
    assert (finished.reason, finished.exit_code) == (Reason.LAUNCH_FAILED, 127)
    assert words in finished.diagnostics


def test_a_kill_removes_the_docker_container(yarn, engine, image):
    application = start(yarn, shell("echo up; sleep 60", image=image))
    wait_until(lambda: text_of(application) == "up\n")
    (running,) = containers_of(engine, image)
    limits = engine.api.inspect_container(running)["HostConfig"]
    assert (limits["Memory"], limits["NanoCpus"]) == (128 << 20, 10**9)
    assert running["Labels"][LABEL].startswith("container_")
    application.kill()
    assert not containers_of(engine, image)


def test_the_death_of_a_nodemanager_removes_it_too(engine, image):
    with MiniCluster(nodes=1) as cluster, YarnClient(cluster.config) as yarn:
        application = start(yarn, shell("echo up; sleep 60", image=image))
        wait_until(lambda: text_of(application) == "up\n")
        cluster.kill("nodemanager", "node1")
        wait_until(lambda: not containers_of(engine, image))
