"""Spark's commands. Each starts an application, so most have only one worker."""

import os
import re
import subprocess
import sys
from importlib.resources import files

import psutil
import pytest

from minihadoop.yarn.client import YarnClient
from tests.support import minihadoop, wait_until

pytestmark = [pytest.mark.external, pytest.mark.timeout(600)]

LINGER = "while os.getppid() == parent: time.sleep(0.05)"
EXAMPLES = files("minihadoop.examples.spark")


def spark(tool, *words, **options):
    return minihadoop(tool, "--num-executors", 1, *words, timeout=500, **options)


@pytest.fixture
def yarn(cluster):
    with YarnClient(cluster.config) as yarn:
        yield yarn


def test_hive_tables_live_on_hdfs(fs, yarn):
    result = spark("spark-sql", "-f", EXAMPLES / "sales.sql")
    assert result.stdout.splitlines()[-2:] == ["rice\t7", "tea\t11"]
    years = [each.name for each in fs.listdir("spark-warehouse/sales") if each.is_dir]
    assert years == ["year=2023", "year=2024"]
    parts = [each for each in fs.listdir("spark-warehouse/items") if each.name.startswith("part")]
    assert fs.read_bytes(parts[0].path).startswith(b"PAR1")
    assert os.listdir() == ["spark-defaults.conf"]
    assert yarn.applications()[-1].succeeded and not yarn.containers()


def test_graphx_ranks_pages(fs):
    links = [(1, 2), (2, 3), (3, 1), (4, 1), (4, 3)]
    fs.write_bytes("links", "".join(f"{a} {b}\n" for a, b in links).encode())
    script = (EXAMPLES / "pagerank.scala").read_text()
    result = spark("spark-shell", input=script, env=os.environ | {"LINKS": "links"})
    found = re.findall(r"page (\d) ranks ([\d.]+)", result.stdout)

    ranks = dict.fromkeys(range(1, 5), 1.0)
    for _ in range(10):
        sent = [(to, ranks[page] / sum(a == page for a, _ in links)) for page, to in links]
        ranks = {page: 0.15 + 0.85 * sum(r for to, r in sent if to == page) for page in ranks}
    assert {int(page): float(rank) for page, rank in found} == pytest.approx(ranks)


def test_a_programs_exit_code_is_the_commands(cluster, yarn, tmp_path):
    program = tmp_path / "app.py"
    program.write_text("import sys; print(sys.argv[1:]); sys.exit(3)")
    result = spark("spark-submit", "--master", "yarn", program, "--queue", "its own", check=False)
    assert (result.returncode, result.stdout) == (3, "['--queue', 'its own']\n")
    report = yarn.applications()[-1]
    assert (report.name, report.final_status) == ("app.py", "FAILED")
    assert "code 3" in report.diagnostics and not yarn.containers()


def test_a_killed_shell_gives_its_containers_back(cluster, yarn):
    command = [sys.executable, "-m", "minihadoop", "pyspark", "--num-executors", "1"]
    interactive = os.environ | {"PYSPARK_DRIVER_PYTHON_OPTS": "-i"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=interactive, **pipes) as shell:
        print("print('sum', sc.range(10).sum(), flush=True)", file=shell.stdin, flush=True)
        assert any("sum 45" in line for line in shell.stdout)
        children = psutil.Process(shell.pid).children(recursive=True)
        shell.kill()
        report = yarn.application(yarn.applications()[-1].id).wait(until_cleaned_up=True)
        assert "has died" in report.diagnostics and not yarn.containers()
        wait_until(lambda: all(map(has_ended, children)), timeout_s=60)


def test_killing_the_application_ends_its_driver(cluster, yarn, tmp_path):
    program = tmp_path / "app.py"
    program.write_text("import os, time\nparent = os.getppid()\nprint('up', flush=True)\n" + LINGER)
    command = [sys.executable, "-m", "minihadoop", "spark-submit", "--num-executors=1", program]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as client:
        assert client.stdout.readline() == "up\n"
        yarn.application(yarn.applications()[-1].id).kill()
        assert "has ended: killed" in client.communicate()[1]
    assert client.returncode == 1


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
