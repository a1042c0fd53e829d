"""A switch, hosts and disks for one round. They exist only in the round's own namespaces."""

import ctypes
import errno
import fcntl
import os
import struct
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress

import psutil

from tests.support import run, wait_until

CLIENT = "client"

_DISK_SIZE = 512 << 20
_EXT4_SHUTDOWN, _WITHOUT_FLUSH = 0x8004587D, struct.pack("I", 2)
_CLONE_NEWNET = 0x40000000
_FILTER = """
table bridge faults {
  set cuts { type ipv4_addr . ipv4_addr; }
  chain arriving { type filter hook prerouting priority 0; ip saddr . ip daddr @cuts drop; }
  chain leaving { type filter hook output priority 0; ip saddr . ip daddr @cuts drop; }
}
"""


class Network:
    """Hosts in network namespaces, on a bridge that leads nowhere. This process is `CLIENT`."""

    def __init__(self, hosts):
        assert not any(link.isup for link in psutil.net_if_stats().values()), "not isolated"
        self.addresses = {host: f"10.78.0.{n}" for n, host in enumerate([CLIENT, *hosts], 1)}
        self._cuts = Counter()
        os.makedirs("/run/netns", exist_ok=True)
        run("mount", "-t", "tmpfs", "names", "/run/netns")
        commands = ["link set lo up", "link add switch address 02:00:00:00:00:01 up type bridge"]
        commands.append(f"address add {self.addresses[CLIENT]}/24 dev switch")
        for host in hosts:
            commands.append(f"netns add {host}")
            commands.append(f"link add to-{host} type veth peer eth0 netns {host}")
            commands.append(f"link set to-{host} master switch up")
        run("ip", "-batch", "-", input="\n".join(commands))
        for host in hosts:
            setup = f"link set lo up\nlink set eth0 up\naddress add {self.addresses[host]}/24"
            run("ip", "-n", host, "-batch", "-", input=f"{setup} dev eth0")
        run("nft", "-f", "-", input=_FILTER)

    @staticmethod
    def enter(host):
        with open(f"/run/netns/{host}") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), f"cannot enter {host}")

    @staticmethod
    def processes_on(host):
        namespace, found = os.stat(f"/run/netns/{host}").st_ino, []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.stat(f"/proc/{pid}/ns/net").st_ino == namespace:
                    found.append(psutil.Process(pid))
        return found

    def around(self, hosts):
        """Both directions of every link between `hosts` and the others."""
        links = [(a, b) for a in hosts for b in self.addresses if b not in hosts]
        return links + [(b, a) for a, b in links]

    @contextmanager
    def dropping(self, links):
        """Lose every packet on these (from, to) links, without a word to either end."""
        self._cuts.update(links)
        self._apply()
        yield
        self._cuts -= Counter(links)
        self._apply()

    def _apply(self):
        script = ["flush set bridge faults cuts"]
        for a, b in self._cuts:
            pair = f"{self.addresses[a]} . {self.addresses[b]}"
            script.append(f"add element bridge faults cuts {{ {pair} }}")
        run("nft", "-f", "-", input="\n".join(script))


class Disk:
    """A real ext4 file system in a file, which can fill up and lose power."""

    def __init__(self, image, folder):
        self._image, self._folder, self._filler = image, folder, folder / "filler"
        folder.mkdir(parents=True)
        with image.open("wb") as file:
            file.truncate(_DISK_SIZE)
        run("mkfs.ext4", "-q", "-m0", "-b4096", "-Elazy_itable_init,lazy_journal_init", image)
        self._mount()

    def lose_power(self):
        """Forget whatever has not reached the device. Its users must be dead."""
        descriptor = os.open(self._folder, os.O_RDONLY)
        fcntl.ioctl(descriptor, _EXT4_SHUTDOWN, _WITHOUT_FLUSH)
        os.close(descriptor)
        wait_until(lambda: not subprocess.run(["umount", "-q", self._folder]).returncode)
        self._mount()
        self._filler.unlink(missing_ok=True)  # its removal may have been forgotten too

    @contextmanager
    def full(self):
        size, step = 0, 64 << 20
        with self._filler.open("wb") as file:
            while step >= 4096:
                try:
                    os.posix_fallocate(file.fileno(), size, step)
                    size += step
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                    step //= 4
        yield
        self._filler.unlink()

    def _mount(self):
        run("mount", "-o", "loop,noinit_itable", self._image, self._folder)
