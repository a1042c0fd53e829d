"""Commands that measure: du, df, count."""

from minihadoop.hdfs.client import Summary
from minihadoop.hdfs.shell.command import Options, UsageError, command
from minihadoop.hdfs.shell.formats import percent, size, table
from minihadoop.hdfs.shell.places import Item
from minihadoop.hdfs.shell.session import Shell

_STORAGE_TYPES = ("SSD", "DISK", "ARCHIVE", "PROVIDED", "NVDIMM")


@command("du", "[-s] [-h] [-v] [-x] <path> ...", flags="s h v x", least=0)
def du(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the size of each entry of a folder, and the space that all its replicas take.

    -s  one line for the folder as a whole
    -h  sizes as 1.5 K, 2 M
    -v  with a header line
    -x  has no effect: there are no snapshots to leave out
    """
    header = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"]
    rows, human = [header] if "v" in options else [], "h" in options

    def measure(item: Item) -> None:
        totals = item.summary()
        rows.append([size(totals.size, human), size(totals.space, human), item.shown])

    def measure_entries(item: Item) -> None:
        shell.each(item.children() if item.is_dir and "s" not in options else [item], measure)

    shell.each(shell.items(operands or ["."]), measure_entries)
    for line in table(rows):
        shell.say(line)


@command("df", "[-h] [<path> ...]", flags="h", least=0)
def df(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the file system's size, and how much of it is used and free.

    -h  sizes as 1.5 K, 2 M
    """
    rows = [["Filesystem", "Size", "Used", "Available", "Use%"]]
    for item in shell.items(operands or ["/"]):
        usage = item.fs.usage()
        sizes = (size(n, "h" in options) for n in (usage.capacity, usage.used, usage.remaining))
        name = "file:///" if item.fs is shell.local else item.fs.uri
        rows.append([name, *sizes, percent(usage.used, usage.capacity)])
    for line in table(rows, right=range(1, 5)) if rows[1:] else ():
        shell.say(line)


@command(
    "count",
    "[-q] [-h] [-v] [-t [<storage type>]] [-u] [-x] [-e] [-s] <path> ...",
    flags="q h v u x e s",
    valued="t",
)
def count(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the number of folders, files and bytes at or below each path.

    -q  first the quotas, and what is left of them
    -u  only the quotas
    -h  sizes as 1.5 K, 2 M
    -v  with a header line
    -t, -e, -s, -x  as in Hadoop with no storage types, erasure coding or snapshots in use
    """
    widths = _count_columns(options)
    if "v" in options:
        shell.say("".join(f"{name:>{width}} " for name, width in widths.items()) + "PATHNAME")

    def show(item: Item) -> None:
        cells = _count_cells(item.summary(), "h" in options)
        row = (cells.get(name) or _unused(name) for name in widths)
        padded = (f"{cell:>{width}} " for cell, width in zip(row, widths.values(), strict=True))
        shell.say("".join(padded) + item.shown)

    shell.each(shell.items(operands), show)


def _count_columns(options: Options) -> dict[str, int]:
    """The columns to print, with their widths."""
    columns: dict[str, int] = {}
    shows_quotas = "q" in options or "u" in options
    if shows_quotas and "t" in options:
        asked = options["t"].upper()
        for kind in _STORAGE_TYPES if asked in ("", "ALL") else asked.split(","):
            if kind not in _STORAGE_TYPES:
                raise UsageError(f"No storage type {kind}; there are {', '.join(_STORAGE_TYPES)}")
            columns |= {f"{kind}_QUOTA": 14, f"REM_{kind}_QUOTA": 18}
    else:
        if shows_quotas:
            columns |= {"QUOTA": 12, "REM_QUOTA": 15, "SPACE_QUOTA": 15, "REM_SPACE_QUOTA": 15}
        if "u" not in options:
            columns |= {"DIR_COUNT": 12, "FILE_COUNT": 12, "CONTENT_SIZE": 18}
    if "e" in options:
        columns["ERASURECODING_POLICY"] = 20
    if "s" in options:
        names = ("LENGTH", "FILE_COUNT", "DIR_COUNT", "SPACE_CONSUMED")
        columns |= {f"SNAPSHOT_{n}": w for n, w in zip(names, (18, 24, 24, 28), strict=True)}
    return columns


def _count_cells(summary: Summary, human: bool) -> dict[str, str]:
    numbers = {
        "DIR_COUNT": summary.folders,
        "FILE_COUNT": summary.files,
        "CONTENT_SIZE": summary.size,
    }
    if summary.name_quota is not None:
        left = summary.name_quota - summary.folders - summary.files
        numbers |= {"QUOTA": summary.name_quota, "REM_QUOTA": left}
    if summary.space_quota is not None:
        left = summary.space_quota - summary.space
        numbers |= {"SPACE_QUOTA": summary.space_quota, "REM_SPACE_QUOTA": left}
    return {name: size(number, human) for name, number in numbers.items()}


def _unused(column: str) -> str:
    if column.endswith("QUOTA"):
        return "inf" if column.startswith("REM_") else "none"
    return "0" if column.startswith("SNAPSHOT_") else "Replicated"
