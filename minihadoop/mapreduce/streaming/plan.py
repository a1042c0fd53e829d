"""From a Streaming command line to a Job."""

import os
import re
from dataclasses import replace
from typing import Any

from minihadoop.common.config import Config
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce import formats, steps
from minihadoop.mapreduce.client.inputs import list_files, sources_of
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.streaming.common_settings import (
    configured,
    refuse_other_file_system,
    text_output,
)
from minihadoop.mapreduce.streaming.key_specs import KeyFields, KeySpec, parse_key_specs
from minihadoop.mapreduce.streaming.options import BadArguments, Options
from minihadoop.mapreduce.streaming.properties import simple_name
from minihadoop.mapreduce.streaming.shipping import Cargo
from minihadoop.mapreduce.streaming.splitting import HadoopSplits
from minihadoop.mapreduce.streaming.steps import Aggregate, Command, Cut, Piped, offset_partitions
from minihadoop.yarn.client import YarnClient

MAX_MAPS = 1_000_000

_JAVA_CLASS = re.compile(r"([a-z_]\w*\.){2,}[A-Z][\w$]+")
_COMPARATOR = "mapreduce.job.output.key.comparator.class"
_SORT_OPTIONS = "mapreduce.partition.keycomparator.options"
_PARTITION_OPTIONS = "mapreduce.partition.keypartitioner.options"
_PARTITION_FIELDS = "num.key.fields.for.partition"
# Unasked, input is shared among idle cores in parts no smaller than this.
_MIN_SHARE = 8 << 20


class Plan:
    """The job that `options` describe. `notes` tell of what is unlikely to be what was meant."""

    def __init__(self, options: Options, *, same_machine: bool) -> None:
        self._options = options
        self._same_machine = same_machine
        self.properties = options.properties()
        self.inputs, self.output = options.all("input"), options.first("output") or ""
        self.notes: list[str] = []
        self._check_options()
        caches = (
            self.properties.get(f"mapreduce.job.cache.{k}", "") for k in ("files", "archives")
        )
        self._cargo = Cargo(options, next(caches), next(caches), same_machine)
        self.job = configured(self._make_job(), self.properties)
        self.notes += [f"{path} was not in -files; sending it along." for path in self._cargo.added]

    def job_on(self, fs: FileSystem, config: Config) -> Job:
        """The job, with what depends on its cluster: the size of its splits, and its paths."""
        job, properties = self.job, self.properties
        refuse_other_file_system(properties, fs)
        paths = {
            "mapreduce.job.name": job.name,
            "mapreduce.input.fileinputformat.inputdir": ",".join(self.inputs),
            "mapreduce.output.fileoutputformat.outputdir": fs.uri + fs.resolve(self.output),
        }
        job = replace(job, settings={**job.settings, **paths})
        format = formats.named(job.input_format, formats.INPUT_FORMATS)
        if not isinstance(format, formats.TextInput | formats.KeyValueTextInput):
            return job
        size = sum(
            file.size for file in list_files(fs, sources_of(job, self.inputs), job.recursive)
        )
        maps = properties.whole("mapreduce.job.maps", 2) or 1
        if maps > MAX_MAPS:
            raise properties.refusal("mapreduce.job.maps", f"the limit is {MAX_MAPS}")
        # A map-only job has a file for each map, so its count stays Hadoop's.
        if "mapreduce.job.maps" not in properties and job.reducers and size // _MIN_SHARE > maps:
            maps = max(maps, min(size // _MIN_SHARE, _cores(config)))
        least = properties.whole("mapreduce.input.fileinputformat.split.minsize", 1) or 1
        return replace(job, input_format=HadoopSplits(format, size // maps, least))

    def _check_options(self) -> None:
        options = self._options
        for name, value in ("input", all(self.inputs) and self.inputs), ("output", self.output):
            if not value:
                raise BadArguments(f"Required argument: -{name} PATH")
        if "inputreader" in options:
            raise BadArguments("-inputreader names a Java class, and minihadoop runs none.")
        if (io := options.first("io")) and io.lower() != "text":
            raise BadArguments(f"-io {io} is not supported: commands read and write lines of text.")
        for name in ("libjars", "mapdebug", "reducedebug"):
            if name in options:
                self.notes.append(f"-{name} has no effect here.")
        for name in ("output", "mapper", "combiner", "reducer", "numReduceTasks"):
            if len(set(options.all(name))) > 1:
                self.notes.append(f"-{name} is given more than once; the first counts.")

    def _make_job(self) -> Job:
        reducers = self.properties.whole("mapreduce.job.reduces", 1)
        if self._named("reducer") == "NONE":
            reducers = 0
        format = self._input_format()
        mapper = self._mapper(format)
        reducing = self._reducing(reducers) if reducers else {}
        has_offsets = isinstance(format, formats.TextInput | formats.NLineInput)
        if reducers and mapper is steps.identity and has_offsets:
            if any(reducing.values()):
                raise BadArguments(
                    "With no -mapper command the keys are the offsets of lines, which Hadoop too "
                    "refuses to treat as text. To pass the lines through, use -mapper cat."
                )
            reducing["partitioner"] = offset_partitions
        roles = ("mapper", "reducer") if reducers else ("mapper",)
        name = " | ".join(filter(None, map(self._named, roles)))
        return Job(
            mapper,
            **reducing,
            reducers=reducers,
            input_format=format,
            output_format=self._output_format(),
            pack_small_files=False,
            part_name="part-{index:05d}",
            empty_parts="lazyOutput" not in self._options,
            files=self._cargo.files,
            archives=self._cargo.archives,
            name=name[:100] or "streamjob",
        )

    def _reducing(self, reducers: int) -> dict[str, Any]:
        reducer = self._reduce_step("reducer")
        aggregates = isinstance(reducer, Aggregate)
        return {
            "reducer": reducer,
            "combiner": Aggregate(is_final=False) if aggregates else self._reduce_step("combiner"),
            "partitioner": self._partitioner(),
            "sort_key": self._sort_key(),
        }

    def _named(self, role: str) -> str:
        named = self._options.first(role)
        if named is not None and not named.strip():
            raise BadArguments(f"-{role} is empty. Is a shell variable not set?")
        return named or self.properties.get(f"mapred.{role}.class", "")

    def _mapper(self, format: formats.InputFormat) -> Any:
        if simple_name(self._named("mapper")) in ("", "IdentityMapper"):
            return steps.identity
        is_text = isinstance(format, formats.TextInput)
        hides_key = self.properties.flag("stream.map.input.ignoreKey", is_text)
        separator = None if hides_key else self._separator("stream.map.input.field.separator")
        return Piped(self._command("mapper", "map"), separator, self._cut("map"))

    def _reduce_step(self, role: str) -> Piped | Aggregate | None:
        name, is_final = simple_name(self._named(role)), role == "reducer"
        if name in ("", "IdentityReducer"):
            return None
        if name.lower() in ("aggregate", f"valueaggregator{role}"):
            return Aggregate(is_final)
        return Piped(
            self._command(role, "reduce" if is_final else "map"),
            self._separator("stream.reduce.input.field.separator"),
            self._cut("reduce"),
            mappers_cut=None if is_final else self._cut("map"),
        )

    def _command(self, role: str, task: str) -> Command:
        text = self._named(role)
        if _JAVA_CLASS.fullmatch(text.strip()) and not os.path.exists(text):
            raise BadArguments(
                f"-{role} {text} is a Java class, and minihadoop runs none but IdentityMapper, "
                "IdentityReducer and the aggregate classes. Give a command or a script."
            )
        if not (words := self._cargo.words_of(text)):
            raise BadArguments(f"-{role} {text} holds no command.")
        task_env, own_env = self._task_env(task), dict(self._options.pairs("cmdenv"))
        may_exit_nonzero = not self.properties.flag("stream.non.zero.exit.is.failure", True)
        image, mounts = _container(task_env | own_env)
        path = os.environ.get("PATH", "") if self._same_machine else ""
        return Command(role, words, task_env, own_env, may_exit_nonzero, image, mounts, path)

    def _task_env(self, task: str) -> dict[str, str]:
        """`mapreduce.map.env=A=1,B=2`, and `mapreduce.map.env.A=1` for values with commas."""
        name, properties = f"mapreduce.{task}.env", self.properties
        listed = properties.get(name) or properties.get("mapred.child.env", "")
        variables = dict(re.findall(r"(?:^|,)\s*(\w+)=(.*?)(?=,\s*\w+=|$)", listed))
        single = (each for each in properties if each.startswith(f"{name}."))
        return variables | {each.removeprefix(f"{name}."): properties[each] for each in single}

    def _separator(self, name: str) -> bytes:
        if self.properties.get(name) == "\\t":
            self.notes.append(f"{name} is a backslash and a t. For a tab, write $'\\t'.")
        return os.fsencode(self.properties.get(name, "\t"))

    def _cut(self, task: str) -> Cut:
        fields = self.properties.whole(f"stream.num.{task}.output.key.fields", 1)
        return Cut(self._separator(f"stream.{task}.output.field.separator"), max(fields, 1))

    def _partitioner(self) -> Any:
        name, properties = simple_name(self._named("partitioner")), self.properties
        if name in ("", "HashPartitioner"):
            self._note_idle([_PARTITION_OPTIONS, _PARTITION_FIELDS], "-partitioner", "Partitioner")
            return None
        if name != "KeyFieldBasedPartitioner":
            raise _unknown_class("partitioner", name, "HashPartitioner, KeyFieldBasedPartitioner")
        if _PARTITION_FIELDS not in properties:
            return self._key_fields(self._specs(_PARTITION_OPTIONS)).partitions
        count = properties.whole(_PARTITION_FIELDS, 0)
        return self._key_fields([KeySpec(end_field=count)] if count else []).partitions

    def _sort_key(self) -> Any:
        grouping = [f"mapreduce.job.{s}.group.comparator.class" for s in ("output", "combiner")]
        for name in (_COMPARATOR, *grouping):
            known = ("", "Text$Comparator", "KeyFieldBasedComparator")
            if self.properties.class_name(name) not in known:
                raise self.properties.refusal(
                    name, "the only such class is KeyFieldBasedComparator"
                )
        if self.properties.class_name(_COMPARATOR) != "KeyFieldBasedComparator":
            self._note_idle([_SORT_OPTIONS], f"-D {_COMPARATOR}=", "Comparator")
            return None
        specs = self._specs(_SORT_OPTIONS)
        return self._key_fields(specs).sort_keys if specs else None

    def _specs(self, name: str) -> list[KeySpec]:
        try:
            specs, ignored = parse_key_specs(self.properties.get(name, ""))
        except InvalidJob as error:
            raise InvalidJob(f"In {name}: {error}") from None
        if ignored:
            self.notes.append(f"In {name}, `{' '.join(ignored)}` means nothing, as in Hadoop.")
        return specs

    def _key_fields(self, specs: list[KeySpec]) -> KeyFields:
        return KeyFields(specs, self._separator("mapreduce.map.output.key.field.separator"))

    def _note_idle(self, names: list[str], option: str, kind: str) -> None:
        needed = f"{option}{'' if option.endswith('=') else ' '}org.apache.hadoop.mapred.lib"
        self.notes += [
            f"As in Hadoop, {name} has no effect without {needed}.KeyFieldBased{kind}"
            for name in names
            if name in self.properties
        ]

    def _input_format(self) -> formats.InputFormat:
        properties = self.properties
        match name := simple_name(self._options.first("inputformat") or "TextInputFormat"):
            case "TextInputFormat":
                return formats.TextInput()
            case "KeyValueTextInputFormat":
                setting = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
                return formats.KeyValueTextInput(properties.get(setting, "\t")[0])
            case "NLineInputFormat":
                setting = "mapreduce.input.lineinputformat.linespermap"
                return formats.NLineInput(properties.whole(setting, 1, least=1))
        choices = "TextInputFormat, KeyValueTextInputFormat, NLineInputFormat"
        raise _unknown_class("inputformat", name, choices)

    def _output_format(self) -> formats.OutputFormat:
        name = simple_name(self._options.first("outputformat") or "TextOutputFormat")
        if name != "TextOutputFormat":
            raise _unknown_class("outputformat", name, "TextOutputFormat")
        return text_output(self.properties)


def _container(variables: dict[str, str]) -> tuple[str | None, list[str]]:
    """The image and mounts that a task's YARN_CONTAINER_RUNTIME_* variables ask for."""
    kind, image, mounts = (
        variables.get(f"YARN_CONTAINER_RUNTIME_{name}", "").strip()
        for name in ("TYPE", "DOCKER_IMAGE", "DOCKER_MOUNTS")
    )
    if kind.lower() in ("", "default"):
        return None, []
    if kind.lower() != "docker" or not image:
        raise InvalidJob(
            "To run in an image, set YARN_CONTAINER_RUNTIME_TYPE=docker and name the image in "
            "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE. There is no other runtime."
        )
    return image, [mount.strip() for mount in mounts.split(",") if mount.strip()]


def _unknown_class(option: str, name: str, choices: str) -> BadArguments:
    return BadArguments(
        f"-{option} : class not found : {name}. minihadoop runs no Java, and knows only: {choices}."
    )


def _cores(config: Config) -> int:
    with YarnClient(config) as yarn:
        cores = sum(node.capacity.cores for node in yarn.nodes(running_only=True))
    return min(cores, os.cpu_count() or cores) if config.is_local else cores
