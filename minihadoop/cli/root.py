"""The commands of `minihadoop`."""

import click

from minihadoop.cli.commands import LazyGroup, Verbatim

_BY_MODULE = {
    "cluster": "up down node",
    "status": "status logs",
    "env": "env",
    "deploy": "daemon init",
    "backup": "backup restore",
    "submit": "submit",
    "examples": "example",
    "demo": "demo",
    "run": "run",
    "hdfs": "hdfs",
    "hadoop": "hadoop",
    "yarn": "yarn",
    "mapred": "mapred",
}
_SPARK_TOOLS = {
    "spark-submit": "Run a Spark program on the cluster.",
    "pyspark": "Spark's Python shell, on the cluster.",
    "spark-sql": "Spark's SQL shell, on the cluster.",
    "spark-shell": "Spark's Scala shell, on the cluster.",
}
_FS = "Work with the cluster's files: ls, put, get, cat, rm and the rest."


@click.group(
    cls=LazyGroup,
    lazy={
        name: f"cli.{module}:{name}"
        for module, names in _BY_MODULE.items()
        for name in names.split()
    },
    commands=[
        Verbatim("fs", _FS, "cli.fs:run_dashless"),
        *(
            Verbatim(name, text, "apps.spark.tools:run", name)
            for name, text in _SPARK_TOOLS.items()
        ),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="minihadoop")
def minihadoop() -> None:
    """A real Hadoop-style cluster in Python. Begin with `minihadoop up`."""
