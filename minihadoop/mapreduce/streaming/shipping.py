"""A command's words, and the local files that must travel with them."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from minihadoop.mapreduce.streaming.launch import interpreter_of
from minihadoop.mapreduce.streaming.options import BadArguments, Options

_WORD = re.compile(r""""([^"]*)"?|'([^']*)'?|([^ "']+)""")
_SCRIPT = re.compile(r".*\.(py|sh|bash|pl|rb|r|awk|sed|js|php|lua|jl|tcl)", re.IGNORECASE)


def split_words(command: str) -> list[str]:
    """Hadoop's rule, which is not a shell's: a word ends at every quote, and nothing escapes."""
    return [word for groups in _WORD.findall(command) if (word := "".join(groups))]


class Cargo:
    """The files and archives of a job, as `Job` takes them."""

    def __init__(self, options: Options, files: str, archives: str, same_machine: bool) -> None:
        self._same_machine = same_machine
        self._named_by_file = [re.sub("^file:(//)?", "", path) for path in options.all("file")]
        for path in self._named_by_file:
            if not os.path.exists(path):
                raise BadArguments(f"File: {path} does not exist, or is not readable.")
        self.files = self._named_by_file + _listed(options.all("files"))
        self.files += map(_on_hdfs, _listed([files, *options.all("cacheFile")]))
        self.archives = _listed(options.all("archives"))
        self.archives += map(_on_hdfs, _listed([archives, *options.all("cacheArchive")]))
        self.added: list[str] = []  # what a command needs and no option named

    def words_of(self, command: str) -> list[str]:
        """The words as a task runs them. Local scripts among them are taken along."""
        words = split_words(command)
        return [self._in_task(word, is_program=not place) for place, word in enumerate(words)]

    def _in_task(self, word: str, is_program: bool) -> str:
        path = PurePosixPath(word)
        names = {_name_of(entry) for entry in self.files + self.archives}
        if not os.path.isfile(word) or path.parts[0] in names:
            return word
        is_script = is_program or _SCRIPT.fullmatch(word)
        if is_script and any(os.path.samefile(word, each) for each in self._named_by_file):
            return path.name
        if not is_script or self._is_on_nodes(word, is_program):
            return word
        if not any(os.path.exists(each) and os.path.samefile(word, each) for each in self.files):
            self.files.append(word)
            self.added.append(word)
        return path.name

    def _is_on_nodes(self, word: str, is_program: bool) -> bool:
        if not os.path.isabs(word):  # a local file called `sort` is not what `sort` means
            return is_program and "/" not in word and bool(shutil.which(word))
        is_installed = os.path.dirname(word) in os.get_exec_path() or not interpreter_of(word)
        return self._same_machine or is_installed


def _listed(lists: Iterable[str]) -> list[str]:
    return [entry.strip() for each in lists for entry in each.split(",") if entry.strip()]


def _on_hdfs(entry: str) -> str:
    return f"hdfs://{entry}" if entry.startswith("/") else entry


def _name_of(entry: str) -> str:
    location, _, alias = entry.partition("#")
    return alias or Path(location).name
