import pickle

import duckdb
import fsspec
import pandas
import pyarrow
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet
import pytest
from fsspec.tests import abstract

from minihadoop.common.errors import InvalidRequest


@pytest.fixture
def spec(cluster):
    return fsspec.filesystem("minihadoop", config=cluster.config)


@pytest.fixture
def url(cluster, folder, monkeypatch):
    monkeypatch.setenv("MINIHADOOP_HOME", str(cluster.home))
    return f"minihadoop://{folder}"


class TestFsspecsOwnSuite(
    abstract.AbstractFixtures,
    abstract.AbstractCopyTests,
    abstract.AbstractGetTests,
    abstract.AbstractPutTests,
    abstract.AbstractOpenTests,
    abstract.AbstractPipeTests,
):
    @pytest.fixture
    def fs(self, spec):
        return spec

    @pytest.fixture
    def fs_path(self, spec, tmp_path):
        path = f"/tests/fsspec/{tmp_path.parent.name}/{tmp_path.name}"
        spec.makedirs(path)
        return path


ROWS = {"city": ["Åre", "Oslo", "Oslo"], "people": [1, 2, 3]}


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a #1.parquet"])
def test_pandas(url, name):
    frame = pandas.DataFrame(ROWS)
    kind = "parquet" if name.endswith("parquet") else "csv"
    getattr(frame, f"to_{kind}")(f"{url}/new/{name}", index=False)
    pandas.testing.assert_frame_equal(getattr(pandas, f"read_{kind}")(f"{url}/new/{name}"), frame)


def test_pyarrow(spec, folder, url):
    table = pyarrow.table(ROWS)
    pyarrow.parquet.write_to_dataset(table, f"{url}/p", partition_cols=["city"], filesystem=spec)
    dataset = pyarrow.dataset.dataset(f"{folder}/p", filesystem=spec, partitioning="hive")
    assert dataset.to_table().sort_by("people").to_pydict() == ROWS
    pyarrow.parquet.write_table(table, f"fsspec+{url}/one.parquet")
    assert pyarrow.parquet.read_table(f"fsspec+{url}/one.parquet") == table
    with spec.open(f"{url}/a.csv", "wb") as file:
        pyarrow.csv.write_csv(table, file)
    with spec.open(f"{url}/a.csv") as file:
        assert pyarrow.csv.read_csv(file) == table


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_duckdb(spec, url, kind):
    with duckdb.connect() as db:
        db.register_filesystem(spec)
        for name in ("a", "b", "b"):
            db.sql(f"COPY (SELECT range AS n FROM range(1000)) TO '{url}/{name}.{kind}'")
        assert db.sql(f"SELECT sum(n) FROM read_{kind}('{url}/*.{kind}')").fetchall() == [(999000,)]
        db.sql(
            f"COPY (SELECT range % 2 AS odd, range AS n FROM range(4)) TO '{url}/parts' "
            f"(FORMAT {kind}, PARTITION_BY odd)"
        )
        query = f"SELECT sum(n) FROM read_{kind}('{url}/parts/*/*') WHERE odd = 1"
        assert db.sql(query).fetchall() == [(4,)]


def test_ranges_appends_and_renames(spec, folder):
    spec.pipe(f"{folder}/d/a", b"012")
    with spec.open(f"{folder}/d/a", "a") as file:
        file.write("345")
    identity = spec.info(f"{folder}/d/a")["ino"]
    spec.mv(f"{folder}/d", f"{folder}/e", recursive=True)
    assert spec.info(f"{folder}/e/a")["ino"] == identity
    ranges = [(1, 3), (-2, None), (None, -4), (4, 99), (4, 2)]
    parts = [spec.cat_file(f"{folder}/e/a", *each) for each in ranges]
    assert parts == [b"12", b"45", b"01", b"45", b""]
    with pytest.raises(OSError, match="not empty"):
        spec.rm(f"{folder}/e")


def test_many_files_at_once(spec, folder, tmp_path):
    contents = {name: name.encode() for name in "abc"}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    progress = fsspec.Callback()
    spec.put(f"{tmp_path}/", f"{folder}/put", recursive=True)
    spec.put(f"{tmp_path}/*", f"{folder}/told/", callback=progress)
    spec.pipe({f"{folder}/piped/{name}": data for name, data in contents.items()})
    assert progress.value == 3
    for way in ("put", "told", "piped"):
        assert spec.cat(f"{folder}/{way}/*") == {
            f"{folder}/{way}/{name}": data for name, data in contents.items()
        }
    with pytest.raises(FileExistsError):
        spec.put(f"{tmp_path}/a", f"{folder}/put/b", mode="create")
    with pytest.raises(FileExistsError):
        spec.pipe({f"{folder}/put/b": b"new"}, mode="create")
    assert spec.cat(f"{folder}/put/b") == b"b"


def test_a_transaction_is_all_or_nothing(spec, folder):
    with pytest.raises(KeyError), spec.transaction:
        spec.pipe(f"{folder}/lost", b"x")
        raise KeyError
    with spec.transaction:
        spec.pipe(f"{folder}/kept", b"x")
        assert not spec.exists(f"{folder}/kept")
    assert spec.cat(f"{folder}/*") == {f"{folder}/kept": b"x"}


def test_addresses_relative_paths_and_pickling(spec, fs, folder, url):
    spec.pipe(f"relative{folder}/a", b"x")
    assert pickle.loads(pickle.dumps(spec)).glob(f"relative{folder}/*") == [
        f"{fs.home}/relative{folder}/a"
    ]
    with fsspec.open(f"{fs.uri.replace('hdfs', 'minihadoop')}{fs.home}/relative{folder}/a") as file:
        assert file.read() == b"x"
    with pytest.raises(InvalidRequest, match="aliases"):
        fsspec.open("minihadoop://other:9000/a")
