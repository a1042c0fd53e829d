import ssl
from http.client import HTTPSConnection

from minihadoop.cluster.certificates import Authority
from minihadoop.cluster.mini import MiniCluster
from tests.support import wait_until


def test_https_and_the_limit_on_transfers(http, tmp_path):
    authority = Authority(tmp_path / "authority.key")
    authority.write_trust(tmp_path)
    authority.write_identity(tmp_path, "127.0.0.1")
    settings = {
        "tls": True,
        "web": {"max_transfers": 1},
        "nodes": [{"name": "node1", "host": "127.0.0.1"}],
    }
    roles = ["namenode", "datanode", "console"]
    with MiniCluster(config=settings, home=tmp_path, roles=roles) as cluster:
        url = f"{cluster.config.web.webhdfs_url(tls=True)}/webhdfs/v1"
        trust = str(cluster.config.tls_files.authority)
        created = http.put(f"{url}/a?op=CREATE", b"one", verify=trust)
        assert created.status_code == 201 and created.url.startswith("https://")

        def read():
            return http.get(f"{url}/a?op=OPEN", verify=trust)

        context = ssl.create_default_context(cafile=trust)
        slow = HTTPSConnection("127.0.0.1", cluster.config.web.port, context=context)
        slow.request("PUT", "/webhdfs/v1/b?op=CREATE&data=true", headers={"Content-Length": "1"})
        wait_until(lambda: cluster.fs.exists("/b"))
        assert "web.max_transfers" in read().json()["RemoteException"]["message"]
        slow.send(b"x")
        assert slow.getresponse().status == 201
        slow.close()
        assert read().content == b"one"
