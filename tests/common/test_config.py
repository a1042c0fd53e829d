import pytest

from minihadoop.common.config import config_from, config_to_dict, load_config
from minihadoop.common.errors import ConfigError
from minihadoop.common.units import format_size, parse_size


def load(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mapreduce: {max_atempts: 2}", "`mapreduce.max_atempts`. Did you mean `max_attempts`?"),
        ("nodes: [{name: a, Rack: /r}]", "`nodes.Rack`. Did you mean `rack`?"),
        ("zzz: 1", "The choices are: "),
        ("mapreduce: {max_attempts: 0}", "mapreduce.max_attempts"),
        ("mapreduce: {uber_max_size: big}", "'big' is not a size"),
        ("namenode: nowhere", "namenode"),
        ("a: [", "not valid YAML"),
        ("- a", "name: value"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = "hdfs:\n\nmapreduce:\n  uber_max_size: 2 mb\n"
    clean = load(tmp_path, text)
    assert clean.mapreduce.uber_max_size == 2 << 20
    for encoding in ("utf-8-sig", "utf-16"):
        assert load(tmp_path, text.replace("\n", "\r\n").encode(encoding)) == clean


def test_settings_round_trip(tmp_path):
    config = load(tmp_path, "nodes: [{name: a}]\nmapreduce: {uber_max_size: 3k}")
    assert config.token_file == str(tmp_path / "token")
    assert config_from(config_to_dict(config), folder=tmp_path / "elsewhere") == config


def test_no_cluster_says_how_to_start_one(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIHADOOP_HOME", str(tmp_path))
    monkeypatch.delenv("MINIHADOOP_CONF", raising=False)
    with pytest.raises(ConfigError, match="minihadoop up"):
        load_config()


def test_sizes():
    assert [parse_size(t) for t in ("7", "64k", "1.5 GiB", "2MB")] == [7, 1 << 16, 3 << 29, 2 << 20]
    assert [format_size(n) for n in (0, 1023, 1536, 1 << 30)] == [
        "0 B",
        "1023 B",
        "1.5 KB",
        "1.0 GB",
    ]
