"""What Hadoop's properties mean for any job, be it a Streaming job or an example."""

from dataclasses import replace
from typing import Any

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.formats import TextOutput
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.streaming.properties import Properties

RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
_COMPRESS = "mapreduce.output.fileoutputformat.compress"
_CODECS = {
    "DefaultCodec": "deflate",
    "DeflateCodec": "deflate",
    "GzipCodec": "gzip",
    "BZip2Codec": "bzip2",
    "ZStandardCodec": "zstd",
    "Lz4Codec": "lz4",
}
_FOREVER_S = 1e9

_NO_JAVA = "minihadoop runs no Java classes"
_NO_SKIPPING = "a job here reads every record or fails. Catch the error in the script"
# Settings that change a job's result and that we lack: the values that are harmless, and why not.
_UNSUPPORTED: dict[str, tuple[tuple[str, ...], str]] = {
    "textinputformat.record.delimiter": ((), "records end at LF, CRLF or CR"),
    "mapreduce.input.linerecordreader.line.maxlength": (("2147483647",), _NO_SKIPPING),
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs": (
        ("false",),
        "name the files with a glob instead",
    ),
    "mapreduce.fileoutputcommitter.marksuccessfuljobs": (("true",), "_SUCCESS is always written"),
    "mapreduce.output.basename": (("part",), "the files are always called part-*"),
    "aggregate.max.num.unique.values": ((), "UniqValueCount always counts every value"),
    "mapreduce.map.failures.maxpercent": (("0",), _NO_SKIPPING),
    "mapreduce.reduce.failures.maxpercent": (("0",), _NO_SKIPPING),
    "mapreduce.map.skip.maxrecords": (("0",), _NO_SKIPPING),
    "mapreduce.reduce.skip.maxgroups": (("0",), _NO_SKIPPING),
    "mapred.output.committer.class": (("org.apache.hadoop.mapred.fileoutputcommitter",), _NO_JAVA),
    "mapreduce.input.pathFilter.class": ((), _NO_JAVA),
    "stream.recordreader.class": ((), _NO_JAVA),
    "stream.io.identifier.resolver.class": ((), _NO_JAVA),
    **{
        f"mapreduce.job.{role}.class": ((), _NO_JAVA)
        for role in ("map", "combine", "reduce", "partitioner", "inputformat", "outputformat")
    },
    **{
        f"stream.{step}.{side}": (("text",), "commands read and write lines of text only")
        for step in ("map", "reduce")
        for side in ("input", "output")
    },
}


def configured(job: Job, properties: Properties) -> Job:
    """`job` with the name, resources and tuning that `properties` ask for."""
    for name, (harmless, reason) in _UNSUPPORTED.items():
        if name in properties and properties[name].strip().lower() not in harmless:
            raise properties.refusal(name, reason)
    queue = properties.get("mapreduce.job.queuename", "default").strip()
    return replace(
        job,
        name=properties.get("mapreduce.job.name", job.name),
        queue=None if queue == "default" else queue,
        recursive=properties.flag(RECURSIVE, False),
        memory_mb=_larger(properties, "memory.mb", least=-1) or None,
        cores=_larger(properties, "cpu.vcores", least=1) or 1,
        tuning={**job.tuning, **_tuning(properties)},
        settings={**job.settings, **properties},
    )


def refuse_other_file_system(properties: Properties, fs: FileSystem) -> None:
    if address := properties.get("fs.defaultFS"):
        fs.resolve("file:///" if address == "local" else address)


def text_output(properties: Properties) -> TextOutput:
    codec = None
    if properties.flag(_COMPRESS, False):
        codec = _CODECS.get(properties.class_name(f"{_COMPRESS}.codec", "DefaultCodec"))
        if not codec:
            raise properties.refusal(f"{_COMPRESS}.codec", f"the codecs are {', '.join(_CODECS)}")
    return TextOutput(properties.get("mapreduce.output.textoutputformat.separator", "\t"), codec)


def _larger(properties: Properties, suffix: str, least: int) -> int:
    """Maps and reducers share containers, so both get the larger of their two settings."""
    names = (f"mapreduce.{step}.{suffix}" for step in ("map", "reduce"))
    return max(0, *(properties.whole(name, 0, least=least) for name in names))


def _tuning(properties: Properties) -> dict[str, Any]:
    tuning: dict[str, Any] = {}
    if attempts := _larger(properties, "maxattempts", least=1):
        tuning["max_attempts"] = attempts
    if failures := properties.whole("mapreduce.job.maxtaskfailures.per.tracker", 0, least=1):
        tuning["max_node_failures"] = failures
    if (name := "mapreduce.task.timeout") in properties:
        tuning["task_timeout_s"] = properties.whole(name, 0) / 1000 or _FOREVER_S
    if (name := "mapreduce.job.reduce.slowstart.completedmaps") in properties:
        tuning["reduce_slowstart"] = properties.fraction(name)
    if not all(properties.flag(f"mapreduce.{s}.speculative", True) for s in ("map", "reduce")):
        tuning["speculation"] = False
    if not properties.flag("mapreduce.job.ubertask.enable", True):
        tuning["uber_max_size"] = 0
    return tuning
