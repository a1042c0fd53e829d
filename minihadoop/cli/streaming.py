"""`mapred streaming`."""

import click

from minihadoop.common.config import load_config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.log import log, log_submitted, wait_logging
from minihadoop.mapreduce.errors import InvalidJob, JobFailed, MissingSideFile
from minihadoop.mapreduce.streaming.options import BadArguments, Options, parse_streaming
from minihadoop.mapreduce.streaming.plan import Plan

_LOGGER = "streaming.StreamJob"
_USAGE = """\
Usage: mapred streaming -input PATH -output DIR [options]

  -input PATH...          Files, folders or globs on HDFS. It may be repeated.
  -output DIR             A folder that does not exist yet.
  -mapper COMMAND         Reads lines, and prints `key TAB value` lines. It gets no shell.
  -combiner COMMAND       Run on each map's sorted output.
  -reducer COMMAND        Reads `key TAB value` lines in order of key. Or NONE, or aggregate.
  -numReduceTasks N       1 unless given. With 0, the mappers' output is the job's.
  -files A,B#NAME         Put in each task's folder. Local, unless written as hdfs://...
  -file PATH...           The same, for local files.
  -archives A,B#NAME      Unpacked in each task's folder: zip, jar, tar, tar.gz, tgz.
  -cmdenv NAME=VALUE      A variable for the commands.
  -D NAME=VALUE           A property, by its old name or its new one. Also -jobconf.
  -conf FILE              Properties, in Hadoop's XML.
  -partitioner CLASS      org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
  -inputformat CLASS      TextInputFormat, KeyValueTextInputFormat or NLineInputFormat.
  -outputformat CLASS     TextOutputFormat.
  -lazyOutput             Write no empty files.
  -background             Submit the job and return.
  -verbose                Print the job's properties.

Example:
  mapred streaming -files m.py,r.py -input /books -output /counts -mapper m.py -reducer r.py"""


def run_streaming(words: list[str]) -> int:
    """Returns Hadoop's exit code."""
    try:
        options = parse_streaming(words)
        if not words or any(name in options for name in ("help", "h", "info")):
            click.echo(_USAGE)
            return 0 if words else 1
        _run(options)
    except BadArguments as error:
        return _fail(1, f"{error}\nTry -help for more information")
    except JobFailed:
        return _fail(1, "Job not successful!")
    except MissingSideFile as error:
        return _fail(2, f"Error launching job , bad input path : {error}")
    except InvalidJob as error:
        return _fail(3, f"Error launching job , Invalid job conf : {error}")
    except (MiniHadoopError, OSError) as error:
        return _fail(5, f"Error Launching job : {error}")
    except KeyboardInterrupt:
        return _fail(6, "Error monitoring job : interrupted")
    return 0


def _run(options: Options) -> None:
    config = load_config()
    plan = Plan(options, same_machine=config.is_local)
    for note in plan.notes:
        log("WARN", _LOGGER, note)
    with FileSystem(config) as fs:
        job = plan.job_on(fs, config)
    if "verbose" in options:
        lines = (f"STREAM: {name}={value}" for name, value in sorted(job.settings.items()))
        click.echo("\n".join(lines))
    running = job.submit(plan.inputs, plan.output, config=config)
    if "background" in options:
        log_submitted(running)
        log("INFO", _LOGGER, "Job is running in background.")
    else:
        wait_logging(running)
    log("INFO", _LOGGER, f"Output directory: {plan.output}")


def _fail(code: int, message: str) -> int:
    log("ERROR", _LOGGER, message)
    click.echo("Streaming Command Failed!", err=True)
    return code
