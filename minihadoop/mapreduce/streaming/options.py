"""Hadoop's command line: the generic options, and Streaming's own, in any order."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from xml.etree import ElementTree

from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.streaming.properties import Properties


class BadArguments(MiniHadoopError, ValueError):
    """The command line cannot be followed."""


class Takes(Enum):
    NOTHING = auto()
    ONE_WORD = auto()
    WORDS = auto()


GENERIC = dict.fromkeys(["D", "conf", "fs", "jt", "files", "archives", "libjars"], Takes.ONE_WORD)
STREAMING = {
    **GENERIC,
    **dict.fromkeys(["input", "file", "cacheFile", "cacheArchive"], Takes.WORDS),
    **dict.fromkeys(["output", "mapper", "combiner", "reducer", "partitioner"], Takes.ONE_WORD),
    **dict.fromkeys(["inputformat", "outputformat", "inputreader", "io"], Takes.ONE_WORD),
    **dict.fromkeys(["numReduceTasks", "cmdenv", "jobconf"], Takes.ONE_WORD),
    **dict.fromkeys(["dfs", "additionalconfspec", "mapdebug", "reducedebug"], Takes.ONE_WORD),
    **dict.fromkeys(["lazyOutput", "background", "verbose", "debug"], Takes.NOTHING),
    **dict.fromkeys(["help", "h", "info"], Takes.NOTHING),
}


class Options:
    def __init__(self, words: Sequence[str], known: Mapping[str, Takes]) -> None:
        self._values: dict[str, list[str]] = defaultdict(list)
        self.others: list[str] = []  # the words that belong to no option
        left = deque(words)
        while left:
            word = left.popleft()
            name = word.removeprefix("-").removeprefix("-")
            if word.startswith("-D") and len(word) > 2:
                self._values["D"].append(word[2:])
            elif name == word or name not in known:
                self.others.append(word)
            elif known[name] is Takes.NOTHING:
                self._values[name].append("")
            elif not left or (left[0].startswith("-") and left[0].lstrip("-") in known):
                raise BadArguments(f"Missing argument for option: {name}")
            else:
                self._values[name].append(_unquoted(left.popleft()))
                while known[name] is Takes.WORDS and left and not left[0].startswith("-"):
                    self._values[name].append(_unquoted(left.popleft()))

    def __contains__(self, name: str) -> bool:
        return bool(self._values[name])

    def first(self, name: str) -> str | None:
        """Of an option that is given twice, Hadoop takes the first."""
        return next(iter(self._values[name]), None)

    def all(self, *names: str) -> list[str]:
        return [value for name in names for value in self._values[name]]

    def pairs(self, name: str) -> list[tuple[str, str]]:
        """The values of an option that takes NAME=VALUE."""
        for value in self._values[name]:
            if value.find("=") < 1:
                raise BadArguments(f"-{name} takes NAME=VALUE as one word, but got {value!r}.")
        return [(key, rest) for key, _, rest in (v.partition("=") for v in self._values[name])]

    def properties(self) -> Properties:
        """All that the options set, with the weakest first."""
        pairs = [pair for path in self.all("additionalconfspec", "conf") for pair in _read(path)]
        pairs += [("fs.defaultFS", address) for address in self.all("fs", "dfs")]
        pairs += self.pairs("D") + self.pairs("jobconf")
        pairs += [("mapreduce.job.reduces", count) for count in self.all("numReduceTasks")[:1]]
        return Properties(pairs)


def parse_streaming(words: Sequence[str]) -> Options:
    options = Options(words, STREAMING)
    if options.others:
        raise BadArguments(_about_stray(options.others))
    return options


def _about_stray(words: list[str]) -> str:
    word = words[0]
    if word.startswith("-"):
        return f"Unrecognized option: {word}. {did_you_mean(word, (f'-{n}' for n in STREAMING))}"
    if not word.strip():
        hint = "A `\\` that continues a line must have nothing after it, not even a space or CR."
    elif word[0] in "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}":
        hint = f"{word!r} begins with a typographic dash. Type it again with a plain `-`."
    else:
        hint = "Put a command of several words in quotes, and join a list with commas alone."
    return f"Found {len(words)} unexpected arguments on the command line {words}. {hint}"


def _unquoted(value: str) -> str:
    """Hadoop's parser drops a pair of double quotes that the shell left around a value."""
    return value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value


def _read(path: str) -> list[tuple[str, str]]:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise BadArguments(f"Cannot read {path} as a Hadoop configuration: {error}") from None
    return [
        (name.strip(), each.findtext("value", ""))
        for each in root.iter("property")
        if (name := each.findtext("name"))
    ]
