import random

from minihadoop.mapreduce.history import logs
from minihadoop.mapreduce.history.logs import attempts_share


def test_each_attempt_gets_its_own_however_the_log_is_cut():
    dice = random.Random(0)
    for _ in range(200):
        shares = {f"attempt_{n}": dice.randbytes(dice.choice([0, 5, 300])) for n in (10, 1, 2)}
        log = b"starting" + b"".join(f"--- {id} ---\n".encode() + s for id, s in shares.items())
        size = dice.choice([1, 7, 130, 9999])
        chunks = [log[at : at + size] for at in range(0, len(log), size)]
        assert {id: attempts_share(id, chunks) for id in shares} == shares
        assert attempts_share("attempt_3", chunks) == b""


def test_a_container_that_never_began_an_attempt_gives_all():
    assert attempts_share("attempt_1", [b"No such ", b"python"]) == b"No such python"


def test_a_long_share_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(logs, "MAX_SHARE_SIZE", 200)
    share = attempts_share("attempt_1", [b"--- attempt_1 ---\n", b"a" * 50, b"b" * 200])
    assert share == b"[50 earlier bytes are in `yarn logs`]\n" + b"b" * 200
