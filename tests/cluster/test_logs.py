import sys
from itertools import islice

import pytest

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.logs import OLD_LOGS, logged_daemons, read_logs
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.config import config_from
from tests.support import run

NAMENODE, DATANODE = DaemonId("namenode"), DaemonId("datanode", "lab-1")


@pytest.fixture
def config(tmp_path):
    (tmp_path / "logs").mkdir()
    for name, text in {
        "namenode.log.1": "2030-01-01 00:00:01,000 first\n",
        "namenode.log": "2030-01-01 00:00:03,000 third\n  its traceback\n",
        "datanode-lab-1.log": "2030-01-01 00:00:02,000 second\n2030-01-01 00:00:04,000 last\n",
    }.items():
        (tmp_path / "logs" / name).write_text(text)
    return config_from({}, folder=tmp_path)


def last_words(lines):
    return [line.split()[-1] for _, line in lines]


def test_logs_are_merged_by_time(config):
    lines = read_logs(config, [NAMENODE, DATANODE], last=4, follow=False)
    assert last_words(lines) == ["second", "third", "traceback", "last"]


def test_following_loses_no_line_to_a_rotation(config, tmp_path):
    lines = read_logs(config, [DATANODE], last=1, follow=True)
    assert last_words(islice(lines, 1)) == ["last"]
    file = tmp_path / "logs/datanode-lab-1.log"
    with file.open("a") as stream:
        stream.write("before\n")
    file.rename(f"{file}.1")
    file.write_text("after\n")
    assert last_words(islice(lines, 2)) == ["before", "after"]


@pytest.mark.parametrize(
    ("names", "daemons"),
    [
        ([], [DATANODE, NAMENODE]),
        (["NameNode"], [NAMENODE]),
        (["lab-1"], [DATANODE]),
        (["datanode", "lab-1"], [DATANODE]),
        (["datanode-lab-1"], [DATANODE]),
    ],
)
def test_daemons_are_chosen_by_role_and_node(config, names, daemons):
    assert logged_daemons(config, names) == daemons


def test_a_mistyped_name_gets_a_hint(config):
    with pytest.raises(ClusterError, match="Did you mean `namenode`"):
        logged_daemons(config, ["namnode"])


def test_logs_rotate_and_still_catch_what_is_printed(tmp_path):
    script = """if True:
        import logging, os, sys
        from minihadoop.cluster import logs
        from minihadoop.common.config import Config
        logs.MAX_LOG_SIZE = 1000
        logs.start_logging(Config(data_dir=sys.argv[1]), "namenode", foreground=False)
        for number in range(500):
            logging.info("line %d", number)
        os.write(2, b"last words")
    """
    run(sys.executable, "-c", script, tmp_path)
    files = list((tmp_path / "logs").iterdir())
    assert len(files) == 1 + OLD_LOGS
    assert max(file.stat().st_size for file in files) < 1100
    assert (tmp_path / "logs/namenode.log").read_text().endswith("line 499\nlast words")
