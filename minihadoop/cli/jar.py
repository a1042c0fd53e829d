"""`hadoop jar` and `yarn jar`. A jar is known by its name, and need not exist."""

from itertools import takewhile
from pathlib import Path

import click

from minihadoop.cli.commands import FAILURE, Verbatim
from minihadoop.cli.loading import load

_STREAMING_CLASSES = [f"org.apache.hadoop.streaming.{n}" for n in ("HadoopStreaming", "StreamJob")]


def run_jar(words: list[str]) -> int:
    if not words or words[0].startswith("-"):
        click.echo("RunJar jarFile [mainClass] args...", err=True)
        return FAILURE
    jar, *rest = words
    # A glob such as hadoop-streaming*.jar may have matched several.
    rest = rest[len(list(takewhile(lambda word: word.endswith(".jar"), rest))) :]
    name = Path(jar).name.lower()
    if "streaming" in name:
        is_main_class = bool(rest) and rest[0] in ("streamjob", *_STREAMING_CLASSES)
        return int(load("cli.streaming:run_streaming")(rest[is_main_class:]))
    if "examples" in name:
        return int(load("cli.examples_jar:run_example")(rest))
    click.echo(
        f"Cannot run {jar}: minihadoop has no Java. It knows two jars by their names, "
        "hadoop-streaming*.jar and hadoop-mapreduce-examples*.jar.\n"
        "Write the mapper and reducer as scripts, in any language, for `mapred streaming`; "
        "or as Python functions, for `minihadoop submit`.",
        err=True,
    )
    return FAILURE


jar = Verbatim("jar", "Run Hadoop's streaming jar or its examples jar.", "cli.jar:run_jar")
