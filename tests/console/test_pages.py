"""The pages of a real cluster, over HTTP."""

import html
import re
import sys
from urllib.parse import quote

import pytest
import requests

from minihadoop import Job, MiniCluster, task_context
from minihadoop.hdfs.client.trash import trash_root
from minihadoop.yarn.client import ApplicationSpec, ContainerSpec, YarnClient
from tests.support import run, wait_until

MARKUP = '<img src=x onerror="alert(1)">'


class Console:
    def __init__(self, cluster):
        self.origin = cluster.console_url.rstrip("/")
        self.http = requests.Session()
        self.http.trust_env = False  # no proxy

    def get(self, path, status=200, **query):
        response = self.http.get(self.origin + path, params=query)
        assert response.status_code == status, response.text
        assert MARKUP not in response.text or "text/plain" in response.headers["Content-Type"]
        return response

    def text(self, path, status=200, **query):
        markup = self.get(path, status, **query).text
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())

    def links(self, path, **query):
        found = re.findall(r'<a [^>]*?href="([^"#]+)"', self.get(path, **query).text)
        return list(dict.fromkeys(map(html.unescape, found)))

    def post(self, path, status=200, headers=None, **form):
        response = self.http.post(self.origin + quote(path), data=form, headers=headers)
        assert response.status_code == status, response.text
        return response


@pytest.fixture
def console(cluster):
    console = Console(cluster)
    with console.http:
        yield console


def test_the_cluster_page_shows_racks_nodes_and_queues(console):
    text = console.text("/")
    assert re.search(r"/rack1 node1 healthy .* node3 healthy .* /rack2 node2 healthy", text)
    assert re.search(r"Queues .* default \d+% 100% 100%", text)


def test_pages_need_nothing_that_the_policy_forbids(console):
    for path in ("/", "/files/", "/jobs"):
        response = console.get(path)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert not re.search(r' style=|<style|<script>| on\w+=|(src|href)="\w+:', response.text)
        for asset in re.findall(r'(?:src|href)="(/static/[^"#]+)', response.text):
            console.get(asset)


def test_hadoops_addresses_lead_to_ours(console):
    assert console.get("/explorer.html").url == f"{console.origin}/files/"
    assert console.get("/cluster/apps").url == f"{console.origin}/jobs"


def test_an_idle_daemon_loads_nothing_heavy():
    code = "import sys, minihadoop.console.server; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).stdout.split())
    assert "aiohttp" in loaded and not loaded & {"jinja2", "numpy", "pyarrow"}


@pytest.mark.parametrize("name", [MARKUP, "50%25 #1?a=b&c+d", "naïve\n{x}\\ "])
def test_any_name_is_text_and_its_links_lead_to_it(console, fs, folder, name):
    fs.write_bytes(f"{folder}/{name}", MARKUP.encode())
    [page, download] = [link for link in console.links(f"/files{folder}") if f"{folder}/" in link]
    assert f"The whole file. {MARKUP}" in console.text(page)
    response = console.http.get(console.origin + download)
    assert response.text == MARKUP
    assert response.headers["Content-Type"] == "application/octet-stream"


def test_a_large_folder_comes_in_pages_and_is_searched_by_prefix(console, fs, folder):
    names = sorted(f"n{number}" for number in range(250))
    fs.write_many({f"{folder}/{name}": b"" for name in names})

    def listed(address):
        found = []
        while address:
            markup = console.get(address).text
            found.append(re.findall(r'<tr data-key="(\w+)"', markup))
            onward = re.search(r'rel="next" href="([^"]+)"', markup)
            address = onward and html.unescape(onward[1])
        return found

    assert listed(f"/files{folder}") == [names[:100], names[100:200], names[200:]]
    ones = [name for name in names if name.startswith("n1")]
    assert listed(f"/files{folder}?prefix=n1") == [ones[:100], ones[100:]]
    for prefix in ("z", "..", "a:b", "/tmp"):
        assert listed(f"/files{folder}?prefix={prefix}") == [[]]


def test_a_file_shows_each_block_on_the_nodes_that_hold_it(console, fs, folder):
    fs.write_bytes(f"{folder}/a", bytes(40 * 64), block_size=64, replication=2)
    pages = (console.get(f"/files{folder}/a", start=start).text for start in (0, 32))
    drawn = re.findall(r'"Block (\d+) on (\w+)', "".join(pages))
    blocks = enumerate(fs.block_locations(f"{folder}/a"))
    assert sorted(drawn) == sorted((str(i), node) for i, each in blocks for node in each.nodes)

    console.post(f"/files{folder}/a", action="replicate", value="4")
    assert "Each copy needs a node of its own, and 3 are live" in console.text(f"/files{folder}/a")
    fs.delete(f"{folder}/a")


def test_changes_to_files(console, fs, folder):
    fs.write_bytes(f"{folder}/a", b"first")
    fs.write_bytes(f"{folder}/b", b"second")
    console.post(f"/files{folder}", action="mkdir", value="sub")
    refusal = console.post(f"/files{folder}/a", 409, action="rename", value="b")
    assert "exists" in refusal.json()["message"]
    console.post(f"/files{folder}/a", 400, action="rename", value=" ")
    console.post(f"/files{folder}/a", 400, action="replicate", value="2.5")
    console.post(f"/files{folder}/a", action="rename", value="sub/c")
    console.post(f"/files{folder}/sub", action="trash")
    assert [each.name for each in fs.listdir(folder)] == ["b"]

    trashed = f"{trash_root(fs)}/Current{folder}/sub"
    assert fs.read_bytes(f"{trashed}/c") == b"first"
    assert 'data-confirm="Delete for good"' in console.get(f"/files{trashed}").text
    console.post(f"/files{trashed}", action="delete")
    assert not fs.exists(trashed)


def test_another_site_cannot_post_a_form(console, fs, folder):
    console.post(f"/files{folder}", 403, {"Origin": "http://example.test"}, action="delete")
    assert fs.exists(folder)


@pytest.mark.parametrize(
    ("path", "status", "told"),
    [
        ("/nowhere", 404, "no page at /nowhere"),
        ("/files/nothing", 404, "File does not exist: /nothing"),
        ("/files/a:b", 400, "Invalid path name"),
        ("/jobs/job_1_0001", 404, "Could not find job"),
        ("/jobs/nonsense", 400, "not properly formed"),
        ("/jobs?start=x", 400, "must be a number"),
        ("/applications/application_1_0001", 404, "application_1_0001"),
    ],
)
def test_a_wrong_address_is_explained(console, path, status, told):
    assert told in console.text(path, status)


def test_every_page_of_a_job(console, fs, folder):
    def mapper(offset, line):
        context = task_context()
        print("seen", MARKUP)
        context.count(MARKUP, "lines")
        if context.index == 1 and context.attempt_id.endswith("_0"):
            raise ValueError(MARKUP)
        yield line, 1

    fs.write_many({f"{folder}/in/{name}": b"x\ny\n" for name in "abc"})
    settings = {"colour": MARKUP, "db.password": "swordfish"}
    job = Job(mapper, sum, reducers=2, name=MARKUP, settings=settings)
    page = f"/jobs/{job.run(f'{folder}/in', f'{folder}/out').id}"
    wait_until(lambda: "Reduce 2 Failed 1" in console.text(page))

    text = console.text(page)
    assert f"{MARKUP} succeeded" in text and f"ValueError: {MARKUP}" in text
    assert "3 of 3 tasks" in text and "from node" in text and "Time of each map" in text
    assert f"{MARKUP} Counter Maps Reducers Total lines 6 6" in console.text(f"{page}/counters")
    shown = console.text(f"{page}/settings")
    assert f"colour {MARKUP}" in shown and "swordfish" not in shown
    assert page in console.links("/jobs", q="<IMG", show="succeeded")
    assert page not in console.links("/jobs", show="failed")

    [failed] = [a for a in console.links(f"{page}/attempts", show="failed") if "attempt_" in a]
    assert re.search(r"Why it failed .*ValueError.* stdout Plain text seen", console.text(failed))
    assert console.get(f"{failed}/stdout").text == f"seen {MARKUP}\n"
    application = page.replace("/jobs/job_", "application_")
    assert console.get(f"/proxy/{application}/").url.endswith(page)
    for start in (page, f"{page}/attempts", f"{page}/settings", f"/applications/{application}"):
        for link in console.links(start):
            console.get(link)


def test_a_plain_application_is_followed_and_killed(console, cluster):
    script = f"print({MARKUP!r}, flush=True); import signal; signal.pause()"
    with YarnClient(cluster.config) as yarn:
        spec = ApplicationSpec("waits", ContainerSpec(command=[sys.executable, "-c", script]))
        application = yarn.submit(spec)
        page = f"/applications/{application.id}"
        [log] = wait_until(lambda: [a for a in console.links(page) if a.endswith("/stdout")])
        assert MARKUP in console.text(log)
        assert f"/cluster/app/{application.id}" in console.links("/")
        assert console.post(f"{page}/kill").json()["message"] == "Killed."
        assert "Why it stopped Killed from the console." in console.text(page)
        assert console.post(f"{page}/kill").json()["message"] == "It had already ended."


def test_what_is_down_is_said_in_words():
    config = {"hdfs": {"heartbeat_s": 0.1, "dead_after_s": 1}}
    with MiniCluster(nodes=2, config=config) as cluster:
        console = Console(cluster)
        cluster.fs.write_bytes("/a", b"text", replication=1)
        [holder] = cluster.fs.block_locations("/a")[0].nodes
        wait_until(lambda: "All is well" in console.text("/"))
        assert "No job has run yet" in console.text("/jobs")

        cluster.stop_node(holder)
        wait_until(lambda: "No live node has a good copy of 1 block" in console.text("/"))
        assert f"{holder} is down" in console.text("/")
        assert "The file cannot be read now" in console.text("/files/a")

        cluster.kill("historyserver")
        assert "The history server does not answer" in console.text("/jobs")
        cluster.kill("namenode")
        cluster.kill("resourcemanager")
        text = console.text("/")
        assert "The NameNode does not answer" in text and "No job or container can start" in text
        assert "NameNode" in console.text("/files/a", 503)
        assert "ResourceManager" in console.text("/jobs", 503)
        console.http.close()
