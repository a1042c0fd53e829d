"""One Spark application, from Python, which these tests share and the last one ends."""

import json
import random
import threading
import urllib.error
import urllib.request
from collections import Counter

import psutil
import pytest

import minihadoop
from minihadoop.yarn.client import YarnClient
from tests import support
from tests.support import wait_until

pytestmark = [pytest.mark.external, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return tmp_path_factory.mktemp("events")


@pytest.fixture(scope="module")
def spark(cluster, events):
    settings = {
        "spark.eventLog.enabled": True,
        "spark.eventLog.dir": events.as_uri(),
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
    }
    with minihadoop.spark_session("shared", settings) as spark:
        yield spark
    from pyspark import SparkContext

    java = SparkContext._gateway.proc  # which pyspark keeps for a later session
    SparkContext._gateway.shutdown()
    java.stdin.close()
    java.wait()


@pytest.fixture
def application(cluster, spark):
    with YarnClient(cluster.config) as yarn:
        yield yarn.application(spark.conf.get("spark.yarn.app.id"))


def lines_in(fs, folder):
    parts = [each.path for each in fs.listdir(folder) if each.name.startswith("part-")]
    return sorted(line for part in parts for line in fs.read_bytes(part).decode().splitlines())


def test_words_are_counted_beside_their_only_replica(cluster, spark, events, fs, folder):
    from minihadoop.examples.spark import wordcount

    words = random.Random(0).choices([f"word{n}" for n in range(50)], k=40_000)
    fs.mkdir(f"{folder}/in")
    for number, node in enumerate(["node2", "node2", "node1", "node2"]):
        with minihadoop.FileSystem(cluster.config, node=node) as beside:
            text = "\n".join(words[number::4]).encode()
            beside.write_bytes(f"{folder}/in/{number}", text, replication=1)
    wordcount.main(spark, f"{folder}/in", f"{folder}/out")
    assert lines_in(fs, f"{folder}/out") == sorted(f"{w}\t{n}" for w, n in Counter(words).items())

    def maps():
        lines = next(events.glob("app-*")).read_text().split("\n")[:-1]
        ends = [json.loads(line) for line in lines if '"ShuffleMapTask"' in line]
        return len(ends) == 4 and [end["Task Info"] for end in ends]

    hosts = {node.name: node.host for node in cluster.config.nodes}
    assert Counter((task["Host"], task["Locality"]) for task in wait_until(maps)) == {
        (hosts["node1"], "NODE_LOCAL"): 1,
        (hosts["node2"], "NODE_LOCAL"): 3,
    }


def test_yarn_lists_it_and_has_its_executors_output(spark, application):
    listed = support.minihadoop("yarn", "application", "-list").stdout
    assert any(application.id in line and "SPARK" in line for line in listed.splitlines())
    assert sorted(
        each.container.node for each in application.containers() if not each.is_master
    ) == [
        "node1",
        "node2",
    ]
    spark.sparkContext.parallelize([21], 1).foreach(lambda n: print("twice is", 2 * n, flush=True))
    wait_until(lambda: b"twice is 42" in b"".join(chunk.data for chunk in application.logs()))


def test_it_is_closed_to_strangers(cluster, spark, application):
    from pyspark import SparkContext

    secret = spark.sparkContext.getConf().get("spark.authenticate.secret")
    driver = psutil.Process(SparkContext._gateway.proc.pid)
    containers = [psutil.Process(each.pid) for each in application.containers()]
    inside = [child for each in containers for child in each.children(recursive=True)]
    javas = [each for each in (driver, *inside) if each.name() == "java"]
    assert len(javas) == 6  # the driver, the master, two workers and two executors
    assert not any(secret in " ".join(each.cmdline()) for each in javas)

    sockets = [each for java in javas for each in java.net_connections()]
    addresses = [
        (each.laddr.ip.removeprefix("::ffff:"), each.laddr.port)
        for each in sockets
        if each.status == psutil.CONN_LISTEN
    ]
    own = {"127.0.0.1", *(node.host for node in cluster.config.nodes)}
    assert {host for host, _ in addresses} <= own

    logs = b"".join(chunk.data for chunk in application.logs()).decode()
    assert secret not in logs
    assert "authentication disabled" not in logs and "authentication enabled" in logs
    pages = [url for url in ("http://{}:{}".format(*each) for each in addresses) if url in logs]
    assert len(pages) == 3
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for page in pages:
        for path in ("/", "/json/", "/logPage/"):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                direct.open(page + path, timeout=60)


def test_a_model_is_saved_and_loaded(spark, fs, folder, capsys):
    from minihadoop.examples.spark import regression

    regression.main(spark, f"{folder}/model")
    assert "f(100) = 302.0" in capsys.readouterr().out
    assert fs.exists(f"{folder}/model/data/_SUCCESS")


def test_a_stream_resumes_from_its_checkpoint(spark, fs, folder):
    from minihadoop.examples.spark import stream

    for day in (1, 2):
        fs.write_bytes(f"{folder}/logs/{day}", f"INFO fine\nERROR on day {day}\n".encode())
        stream.main(spark, f"{folder}/logs", f"{folder}/errors")
    assert lines_in(fs, f"{folder}/errors") == ["ERROR on day 1", "ERROR on day 2"]
    assert fs.exists(f"{folder}/errors.checkpoint/commits/1")


def test_a_job_outlives_its_masters_node_and_then_all_is_given_back(
    cluster, spark, application, fs, folder, tmp_path
):
    """The worst node to lose: it has a worker, map output, blocks and both masters."""
    fs.write_bytes(f"{folder}/numbers", "\n".join(map(str, range(10_000))).encode())
    reducing, stopped = tmp_path / "reducing", tmp_path / "stopped"

    def hold(pairs):
        import time

        reducing.touch()
        while not stopped.exists():
            time.sleep(0.05)
        return pairs

    def stop_node():
        wait_until(reducing.exists, timeout_s=300)
        cluster.stop_node(application.report().attempts[-1].container.node)
        stopped.touch()

    stopper = threading.Thread(target=stop_node)
    stopper.start()
    numbers = spark.sparkContext.textFile(f"{folder}/numbers", 4).map(int)
    sums = numbers.map(lambda n: (n % 7, n)).reduceByKey(lambda a, b: a + b, 4).mapPartitions(hold)
    assert dict(sums.collect()) == {rest: sum(range(rest, 10_000, 7)) for rest in range(7)}
    stopper.join()
    assert len(application.report().attempts) == 2

    spark.stop()
    report = application.report()
    assert (report.succeeded, report.running_containers) == (True, 0)
    assert not [each for each in fs.listdir("/tmp") if each.name.startswith("spark-")]
