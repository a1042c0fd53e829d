"""The faults, and a seed's schedule of them.

A fault is a context manager. It gives whether it found anything to harm; only then is it counted.
"""

import logging
import signal
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from minihadoop.cluster.roles import DaemonId
from tests.chaos.lab import NODES, is_alive, send
from tests.chaos.machines import CLIENT
from tests.support import wait_until

log = logging.getLogger(__name__)

MOST_AT_ONCE = 3


@contextmanager
def kill(lab, dice, daemon):
    process = lab.processes[daemon]
    struck = is_alive(process)
    lab.held_down.add(daemon)
    send([process], signal.SIGKILL)
    wait_until(lambda: not is_alive(process))
    yield struck
    lab.held_down.remove(daemon)


def freeze(lab, dice, daemon):
    return _frozen([lab.processes[daemon]])


@contextmanager
def kill_container(lab, dice, _):
    send(victims := _some_container(lab, dice), signal.SIGKILL)
    yield bool(victims)


def freeze_container(lab, dice, _):
    return _frozen(_some_container(lab, dice))


@contextmanager
def flip_bit(lab, dice, _):
    """In a replica whose block has two others. No block is struck twice."""
    copies = defaultdict(list)
    for node in NODES:
        for path in lab.folder(DaemonId("datanode", node)).glob("data/finished/*/blk_*"):
            copies[path.name].append(path)
    names = [n for n in sorted(copies) if len(copies[n]) >= 3 and _block(n) not in lab.flipped]
    struck = False
    with suppress(FileNotFoundError, IndexError):
        path = dice.choice(copies[dice.choice(names)])
        with path.open("r+b", buffering=0) as file:
            file.seek(offset := dice.randrange(path.stat().st_size))
            byte = file.read(1)[0] ^ 1 << dice.randrange(8)
            file.seek(offset)
            struck = bool(file.write(bytes([byte])))
        lab.flipped.add(_block(path.name))
        log.info("Flipped a bit at %d of %s", offset, path)
    yield struck


@contextmanager
def fill_disk(lab, dice, daemon):
    with lab.disks[daemon].full():
        yield True


@contextmanager
def partition(lab, dice, links):
    with lab.network.dropping(links):
        yield True


@contextmanager
def cut_power(lab, dice, hosts):
    daemons = {daemon for host in hosts for daemon in lab.hosts[host]}
    lab.held_down |= daemons
    with lab.network.dropping([link for host in hosts for link in lab.network.around([host])]):
        for host in hosts:
            lab.kill_host(host)
        for daemon in daemons:
            lab.disks[daemon].lose_power()
        yield True
    lab.held_down -= daemons


@contextmanager
def _frozen(processes):
    send(processes, signal.SIGSTOP)
    yield any(map(is_alive, processes))
    send(processes, signal.SIGCONT)


def _some_container(lab, dice):
    running = [process for node in NODES for process in lab.containers(node)]
    return dice.sample(running, min(len(running), 1))


def _block(file_name):
    return file_name.split("_")[1]


class Blow(NamedTuple):
    start_s: float
    end_s: float
    fault: object
    target: object = None


def schedule(lab, dice):
    """Blows without end. They overlap, but no two touch one daemon at once."""
    weights = {kill: 6, freeze: 4, partition: 5, cut_power: 3, fill_disk: 3, flip_bit: 2}
    weights |= {kill_container: 2, freeze_container: 1}
    # The daemons that keep data are struck more often than the others.
    favour = {"namenode": 4, "resourcemanager": 3, "datanode": 2}
    daemons, hosts = list(lab.host_of), list(lab.hosts)
    now_s, under_way = 0.0, []
    while True:
        now_s += dice.uniform(0.5, 2.5)
        under_way = [(end_s, touched) for end_s, touched in under_way if end_s > now_s]
        [fault], target, touched = dice.choices(list(weights), weights.values()), None, set()
        if fault in (kill, freeze, fill_disk):
            [target] = dice.choices(daemons, [favour.get(each.role, 1) for each in daemons])
            touched = {target}
        elif fault is cut_power:
            target = dice.sample(hosts, dice.choice([1, 1, 1, 2, len(hosts)]))
            touched = {daemon for host in target for daemon in lab.hosts[host]}
        elif fault is partition:
            target = _some_links(lab.network, dice, [*hosts, CLIENT])
        if len(under_way) < MOST_AT_ONCE and not any(touched & each for _, each in under_way):
            end_s = now_s + dice.choice([0.2, 1, 2.5, 4, 6])
            under_way.append((end_s, touched))
            yield Blow(now_s, end_s, fault, target)


def _some_links(network, dice, hosts):
    """Around one or two hosts: all their links, some of them, or only one direction."""
    side = dice.sample(hosts, dice.choice([1, 1, 2]))
    links, spared = network.around(side), dice.sample(hosts, len(hosts) // 2)
    some = [link for link in links if not (set(link) - set(side)) & set(spared)]
    return dice.choice([links, links, some or links, [link for link in links if link[0] in side]])


def inflict(lab, dice, blows, wanted):
    """Deal blows until so many have struck, and heal them all. Counts those of each kind.

    The clock stands still while a blow is dealt or healed, so a slow machine keeps their order.
    """
    struck, under_way, now_s = Counter(), [], 0.0

    def pass_time(until_s):
        nonlocal now_s
        time.sleep(max(until_s - now_s, 0))
        now_s = until_s

    def heal_until(until_s):
        under_way.sort(key=lambda each: each[0].end_s)
        while under_way and under_way[0][0].end_s <= until_s:
            blow, cure = under_way.pop(0)
            pass_time(blow.end_s)
            cure.close()
            log.info("Healed: %s", _describe(blow))
            lab.revive()

    for blow in blows:
        heal_until(blow.start_s)
        pass_time(blow.start_s)
        log.info("Fault: %s", _describe(blow))
        under_way.append((blow, cure := ExitStack()))
        struck[blow.fault.__name__] += cure.enter_context(blow.fault(lab, dice, blow.target))
        if struck.total() == wanted:
            break
    heal_until(float("inf"))
    return +struck


def _describe(blow):
    target = blow.target or ""
    if blow.fault is partition:
        target = " ".join(map(">".join, target))
    return f"{blow.fault.__name__} {target} for {blow.end_s - blow.start_s:.1f} s"
