import gzip
import random
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import psutil
import pytest

from tests.support import wait_until


@pytest.fixture
def call(cluster, folder, http):
    def call(method, path, op, data=None, headers=None, **parameters):
        url = f"{cluster.webhdfs_url}/webhdfs/v1{folder}{quote(path)}"
        parameters = {name.replace("__", "."): value for name, value in parameters.items()}
        return http.request(method, url, params={"op": op} | parameters, data=data, headers=headers)

    return call


@pytest.mark.parametrize(
    ("method", "path", "op", "parameters", "status", "exception"),
    [
        ("GET", "/none", "GETFILESTATUS", {}, 404, "FileNotFoundException"),
        ("GET", "/f/below", "LISTSTATUS", {}, 404, "FileNotFoundException"),
        ("GET", "/d", "OPEN", {}, 404, "FileNotFoundException"),
        ("GET", "/f", "OPEN", {"offset": 4}, 403, "IOException"),
        ("GET", "/f", "OPEN", {"offset": -1}, 400, "IllegalArgumentException"),
        ("GET", "/f", "MKDIRS", {}, 400, "IllegalArgumentException"),
        ("GET", "/f", "", {}, 400, "IllegalArgumentException"),
        ("PUT", "/f", "CREATESNAPSHOT", {}, 400, "IllegalArgumentException"),
        ("PUT", "/a:b", "MKDIRS", {}, 400, "InvalidPathException"),
        ("PUT", "/f", "MKDIRS", {}, 403, "FileAlreadyExistsException"),
        ("PUT", "/f/x", "MKDIRS", {}, 403, "ParentNotDirectoryException"),
        ("PUT", "/f", "CREATE", {}, 403, "FileAlreadyExistsException"),
        ("PUT", "/d", "CREATE", {"overwrite": "True"}, 403, "FileAlreadyExistsException"),
        ("PUT", "/n", "CREATE", {"overwrite": "yes"}, 400, "IllegalArgumentException"),
        ("PUT", "/n", "CREATE", {"user.name": "guest"}, 403, "AccessControlException"),
        ("PUT", "/n/n", "CREATE", {"createparent": "false"}, 404, "FileNotFoundException"),
        ("PUT", "/f", "SETPERMISSION", {"permission": "999"}, 400, "IllegalArgumentException"),
        ("PUT", "/f", "SETOWNER", {}, 400, "IllegalArgumentException"),
        ("PUT", "/f", "RENAME", {"destination": "relative"}, 400, "InvalidPathException"),
        ("POST", "/none", "APPEND", {}, 404, "FileNotFoundException"),
        ("DELETE", "/d", "DELETE", {}, 403, "PathIsNotEmptyDirectoryException"),
        (
            "GET",
            "/f",
            "CHECKACCESS",
            {"fsaction": "rw-", "user.name": "guest"},
            403,
            "AccessControlException",
        ),
    ],
)
def test_errors_are_hadoops(call, fs, folder, method, path, op, parameters, status, exception):
    fs.write_many({f"{folder}/f": b"abc", f"{folder}/d/g": b""})
    response = call(method, path, op, **parameters)
    error = response.json()["RemoteException"]
    assert (response.status_code, error["exception"]) == (status, exception)
    assert error["javaClassName"].endswith(f".{exception}")
    assert [entry.name for entry in fs.listdir(folder)] == ["d", "f"]


@pytest.mark.parametrize("name", ["a%41 b+c&d=e?#", "中文", "new\nline\x01"])
def test_names_survive_redirects(call, fs, folder, name):
    created = call("PUT", f"/{name}", "create", b"one")
    assert [r.status_code for r in (*created.history, created)] == [307, 201]
    assert fs.read_bytes(f"{folder}/{name}") == call("GET", f"/{name}", "OPEN").content == b"one"


def test_redirects_keep_the_host_and_can_be_reused(call, http, fs, folder):
    fs.write_bytes(f"{folder}/f", b"")
    published = call("GET", "/f", "OPEN", noredirect=True, headers={"Host": "localhost:1"})
    assert published.json()["Location"].startswith("http://localhost:1/webhdfs/v1/")
    append = call("POST", "/f", "APPEND", noredirect=True, overwrite=True).json()["Location"]
    read = call("GET", "/f", "OPEN", noredirect=True).json()["Location"]
    for piece in (b"012", b"345"):
        assert http.post(append, data=iter([piece])).status_code == 200
    rest = http.get(f"{read}&offset=4")
    assert (rest.content, rest.headers["Content-Length"]) == (b"45", "2")
    assert rest.headers["Content-Type"] == "application/octet-stream"


def test_an_encoded_upload_is_stored_as_sent(call, fs, folder):
    packed = gzip.compress(b"text")
    call("PUT", "/f.gz", "CREATE", packed, headers={"Content-Encoding": "gzip"})
    assert fs.read_bytes(f"{folder}/f.gz") == packed


@pytest.mark.parametrize(("method", "op"), [("PUT", "CREATE"), ("POST", "APPEND")])
def test_a_broken_upload_leaves_the_old_file(call, fs, folder, method, op):
    fs.write_bytes(f"{folder}/f", b"old")
    url = urlsplit(call(method, "/f", op, overwrite=True, noredirect=True).json()["Location"])
    connection = HTTPConnection(url.netloc)
    headers = {"Content-Length": str(10 << 20), "Expect": "100-continue"}
    connection.request(method, f"{url.path}?{url.query}", headers=headers)
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    connection.send(bytes(3 << 20))
    connection.close()
    wait_until(lambda: [(s.name, s.is_open) for s in fs.listdir(folder)] == [("f", False)])
    assert fs.read_bytes(f"{folder}/f") == b"old"


def test_a_failed_download_is_never_taken_for_data(call, http, fs, folder):
    fs.write_bytes(f"{folder}/f", b"x")
    location = call("GET", "/f", "OPEN", noredirect=True).json()["Location"]
    fs.delete(f"{folder}/f")
    with pytest.raises(OSError, match="Connection"):
        http.get(location)


def test_large_files_stream_in_constant_memory(call, http, cluster):
    piece, pieces = random.Random(1).randbytes(1 << 20), 192
    upload = call("PUT", "/big", "CREATE", replication=1, noredirect=True).json()["Location"]
    server = psutil.Process(cluster.pid("console"))
    sizes = []

    def watched(chunks):
        for chunk in chunks:
            sizes.append(server.memory_info().rss)
            yield chunk

    assert http.put(upload, data=watched([piece] * pieces)).status_code == 201
    download = call("GET", "/big", "OPEN", noredirect=True).json()["Location"]
    body = http.get(download, stream=True).raw
    assert sum(chunk == piece for chunk in watched(iter(lambda: body.read(1 << 20), b""))) == pieces
    assert max(sizes) - sizes[0] < 96 << 20
    call("DELETE", "/big", "DELETE")


def test_rename_and_delete_answer_with_booleans(call, fs, folder):
    fs.write_many({f"{folder}/{name}": name.encode() for name in ("a", "b", "d/c")})

    def rename(source, target, **more):
        return call("PUT", source, "RENAME", destination=folder + target, **more).json()["boolean"]

    assert not any((rename("/a", "/b"), rename("/no", "/c"), rename("/a", "/no/a")))
    assert not rename("/d", "/d/inside")
    assert rename("/a", "/a") and rename("/a", "/b", renameoptions="overwrite")
    assert rename("/b", "/d") and fs.read_bytes(f"{folder}/d/b") == b"a"
    assert call("DELETE", "/no", "DELETE").json() == {"boolean": False}
    assert call("DELETE", "/d", "DELETE", recursive="TRUE").json() == {"boolean": True}


def test_listing_in_batches(call, fs, folder):
    names = [f"{n:04}" for n in range(1500)]
    fs.write_many({f"{folder}/{name}": b"" for name in names})
    seen, remaining = [], [1]
    while remaining[-1]:
        page = call("GET", "", "LISTSTATUS_BATCH", startAfter=seen[-1] if seen else "").json()
        entries = page["DirectoryListing"]["partialListing"]["FileStatuses"]["FileStatus"]
        seen += [entry["pathSuffix"] for entry in entries]
        remaining.append(page["DirectoryListing"]["remainingEntries"])
    assert seen == names and len(remaining) == 3
    whole = call("GET", "", "LISTSTATUS").json()["FileStatuses"]["FileStatus"]
    assert [entry["pathSuffix"] for entry in whole] == names


def test_block_locations_in_both_forms(call, fs, folder):
    call("PUT", "/f", "CREATE", bytes(2500), blocksize=1024, replication=2)
    new = call("GET", "/f", "GETFILEBLOCKLOCATIONS", offset=1024, length=1025).json()
    blocks = new["BlockLocations"]["BlockLocation"]
    assert [(b["offset"], b["length"], len(b["hosts"])) for b in blocks] == [
        (1024, 1024, 2),
        (2048, 452, 2),
    ]
    old = call("GET", "/f", "GET_BLOCK_LOCATIONS").json()["LocatedBlocks"]
    assert old["fileLength"] == 2500 and old["lastLocatedBlock"] == old["locatedBlocks"][2]
    assert [n["hostName"] for n in old["lastLocatedBlock"]["locations"]] == blocks[1]["hosts"]


def test_quotas_truncate_and_server_facts(call, fs, folder):
    fs.write_bytes(f"{folder}/f", b"12345")
    assert call("POST", "/f", "TRUNCATE", newlength=2).json() == {"boolean": True}
    call("PUT", "", "SETQUOTA", namespacequota=2)
    usage = call("GET", "", "GETQUOTAUSAGE").json()["QuotaUsage"]
    assert (usage["quota"], usage["spaceQuota"], usage["spaceConsumed"]) == (2, -1, 6)
    assert "Quota" in call("PUT", "/d", "MKDIRS").json()["RemoteException"]["exception"]
    assert call("GET", "", "GETTRASHROOT", user__name="al").json() == {"Path": "/user/al/.Trash"}
    assert call("GET", "", "GETSERVERDEFAULTS").json()["FsServerDefaults"]["replication"] == 3
    assert call("GET", "", "GETSTATUS").json()["FsStatus"]["capacity"] > 0
