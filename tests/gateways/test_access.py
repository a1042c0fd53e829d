import asyncio
import os
import shutil

import pytest
from aiohttp import CookieJar, web
from aiohttp.test_utils import TestClient, TestServer

from minihadoop.common.config import config_from
from minihadoop.common.config.web import browser_key
from minihadoop.gateways import access
from minihadoop.gateways.errors import answer_errors
from tests.support import require, run

TOKEN = "the-token"
API = "/webhdfs/v1/"


@pytest.fixture
def visit(tmp_path, monkeypatch):
    """Sends requests, with one cookie jar, to a guarded server. Gives the responses."""
    (tmp_path / "token").write_text(TOKEN)

    async def hello(request):
        return web.Response(text="secret")

    async def send(requests, settings):
        app = web.Application(middlewares=[answer_errors])
        access.guard(app, config_from(settings, folder=tmp_path), open_paths={"/health"})
        app.router.add_route("*", "/{any:.*}", hello)
        async with TestClient(TestServer(app), cookie_jar=CookieJar(unsafe=True)) as client:
            responses = []
            for method, path, headers in requests:
                responses.append(await client.request(method, path, headers=headers))
                assert (await responses[-1].text() == "secret") == responses[-1].ok
            return responses

    def visit(*requests, stranger=False, **settings):
        if stranger:
            monkeypatch.setattr(access, "is_own_user", lambda *ends: False)
        return asyncio.run(send(requests, settings))

    return visit


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (API, {}, 401),
        ("/", {}, 401),
        ("/metrics", {}, 401),
        (f"{API}?user.name=root&delegation=", {}, 401),
        (f"{API}?delegation=wrong-é", {}, 401),
        (f"{API}?key={browser_key(TOKEN)}", {}, 401),
        ("/?key=wrong", {}, 401),
        (API, {"Authorization": "Bearer wrong"}, 401),
        (f"{API}?delegation={TOKEN}", {}, 200),
        (API, {"Authorization": f"bearer {TOKEN}"}, 200),
        ("/health", {}, 200),
    ],
)
def test_a_stranger_needs_the_token(visit, path, headers, status):
    assert visit(("GET", path, headers), stranger=True)[0].status == status


def test_auth_simple_lets_strangers_in_but_not_other_sites(visit):
    foreign = {"Origin": "http://other.example"}
    responses = visit(("GET", API, {}), ("PUT", API, foreign), stranger=True, auth="simple")
    assert [response.status for response in responses] == [200, 403]


def test_the_link_signs_a_browser_in(visit):
    link = ("GET", f"/?key={browser_key(TOKEN)}", {})
    before, landing, after = visit(("GET", API, {}), link, ("GET", API, {}), stranger=True)
    assert (before.status, landing.status, after.status) == (401, 200, 200)
    cookie = landing.history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie and TOKEN not in cookie and not landing.url.query


def test_the_own_user_needs_no_cookie(visit):
    [landing] = visit(("GET", f"/?key={browser_key(TOKEN)}", {}))
    assert landing.ok and "Set-Cookie" not in landing.history[0].headers


LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", API, {}, 200),
        ("GET", API, {"Host": "LocalHost:1"}, 200),
        ("GET", API, {"Host": "[::1]:1"}, 200),
        ("GET", API, {"Host": "namenode:9870"}, 200),
        ("GET", API, {"Host": "other.example:9870"}, 403),
        ("GET", API, {"Host": "localhost.other.example"}, 403),
        ("GET", f"{API}?delegation={TOKEN}", {"Host": "other.example"}, 403),
        ("PUT", API, {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ("PUT", API, {"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ("POST", API, {"Origin": "http://other.example"}, 403),
        ("POST", API, {"Origin": "null"}, 403),
        ("GET", API, {"Sec-Fetch-Site": "same-origin"}, 200),
        ("GET", "/", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ("GET", "/", LINK, 200),
        ("POST", "/", LINK, 403),
        ("GET", API, LINK, 403),
    ],
)
def test_other_sites_get_nothing_through_the_own_users_browser(
    visit, method, path, headers, status
):
    [response] = visit((method, path, headers), web={"allowed_hosts": ["NameNode"]})
    assert response.status == status
    assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.external
def test_another_os_user_is_refused_until_it_has_the_token(cluster, fs, folder):
    require(
        os.geteuid() == 0 and shutil.which("curl"), "acting as another user needs root and curl"
    )

    def status(method, url):
        arguments = ("-s", "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", "-X", method)
        return run("curl", "-q", *arguments, url, user=65534, cwd="/").stdout

    mkdir = f"{cluster.webhdfs_url}/webhdfs/v1{folder}/new?op=MKDIRS&user.name={fs.user}"
    assert status("PUT", mkdir) == "401"
    assert status("POST", f"{cluster.yarn_url}/ws/v1/cluster/apps/new-application") == "401"
    assert not fs.exists(f"{folder}/new")
    assert status("PUT", f"{mkdir}&delegation={cluster.config.read_token()}") == "200"
    assert fs.exists(f"{folder}/new")
