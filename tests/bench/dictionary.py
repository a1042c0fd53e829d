"""The GNU Collaborative International Dictionary of English: 40 MB, 5.4 million words."""

import gzip
from pathlib import Path

from tests.bench.timing import Missing

_FILE = Path("/usr/share/dictd/gcide.dict.dz")


def dictionary():
    if not _FILE.exists():
        raise Missing("apt-get install dict-gcide")
    return gzip.decompress(_FILE.read_bytes())
