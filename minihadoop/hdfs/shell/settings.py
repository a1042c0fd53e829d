"""Hadoop's generic options (`-D`, `-fs`, `-conf`), and the properties that file commands obey."""

from dataclasses import dataclass

from minihadoop.common.units import parse_size
from minihadoop.hdfs.shell.command import UsageError, whole_number

# The last two concern only jobs, but Hadoop's file commands accept them. `-files` is fsck's.
_GENERIC = ("D", "fs", "conf", "jt", "libjars")
_OLD_NAMES = {"dfs.block.size": "dfs.blocksize", "fs.default.name": "fs.defaultFS"}


@dataclass(frozen=True)
class Settings:
    default_fs: str = ""
    replication: int | None = None
    block_size: int | None = None
    skip_trash: bool = False


def take_generic_options(words: list[str]) -> tuple[Settings, list[str]]:
    """The settings that the leading generic options make, and the words after them."""
    if words and words[-1].endswith("\r"):
        raise UsageError(
            f"{words[-1]!r} ends in a carriage return, so the script has Windows line ends. "
            "Save it with Unix ones. If a name really ends so, match that character with ?."
        )
    properties: dict[str, str] = {}
    from_files: dict[str, str] = {}
    rest = list(words)
    while rest and rest[0].startswith("-"):
        if rest[0].startswith("-D") and "=" in rest[0]:
            rest[:1] = "-D", rest[0][2:]
        option = rest[0].lstrip("-")
        if option not in _GENERIC:
            break
        if len(rest) < 2:
            raise UsageError(f"Missing argument for option: {option}")
        value, rest = rest[1], rest[2:]
        if option == "D":
            name, _, setting = value.partition("=")
            properties[name.strip()] = setting.strip()
        elif option == "fs":
            properties["fs.defaultFS"] = value
        elif option == "conf":
            from_files |= _read_site_file(value)
    merged = [*from_files.items(), *properties.items()]
    return _settings({_OLD_NAMES.get(name, name): value for name, value in merged}), rest


def _settings(properties: dict[str, str]) -> Settings:
    replication, block_size = properties.get("dfs.replication"), properties.get("dfs.blocksize")
    default_fs = properties.get("fs.defaultFS", "")
    if default_fs and ":/" not in default_fs:
        default_fs = "file:///" if default_fs == "local" else f"hdfs://{default_fs}"
    try:
        return Settings(
            default_fs,
            whole_number(replication, least=1, what="dfs.replication") if replication else None,
            parse_size(block_size) if block_size else None,
            skip_trash=properties.get("fs.trash.interval") == "0",
        )
    except ValueError as error:
        raise UsageError(f"dfs.blocksize: {error}") from None


def _read_site_file(path: str) -> dict[str, str]:
    from xml.etree import ElementTree

    try:
        entries = ElementTree.parse(path).iter("property")
    except (OSError, ElementTree.ParseError) as error:
        raise UsageError(f"Cannot read {path} as a Hadoop XML configuration: {error}") from None
    return {e.findtext("name", "").strip(): e.findtext("value", "").strip() for e in entries}
