"""A SparkSession in this process, whose executors are in the cluster."""

import atexit
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from minihadoop.apps.spark import arguments, installation
from minihadoop.apps.spark.client import SparkCluster
from minihadoop.common.config import Config

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def spark_session(
    name: str = "pyspark",
    settings: Mapping[str, object] | None = None,
    *,
    hive: bool = False,
    config: Config | None = None,
) -> "SparkSession":
    """Start Spark on the cluster. `stop`, or the end of `with` or of this process, ends it.

    `settings` are Spark's own, such as `spark.executor.memory`. With `hive`, tables are
    remembered from one session to the next.
    """
    installation.spark_home()
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    if SparkContext._active_spark_context:
        raise installation.SparkError(
            "Spark already runs in this process. Stop that session first, or go on using it: "
            "SparkSession.builder.getOrCreate() returns it."
        )
    chosen = arguments.default_settings() | {"spark.app.name": name}
    if hive:
        chosen["spark.sql.catalogImplementation"] = "hive"
    for key, value in (settings or {}).items():
        chosen[key] = str(value).lower() if isinstance(value, bool) else str(value)

    cluster = SparkCluster(name, chosen, config)
    launch = shlex.join(["--properties-file", str(cluster.properties_file), "pyspark-shell"])
    try:
        with _environment(cluster.env | {"PYSPARK_SUBMIT_ARGS": launch}):
            # Left to the builder, Java would start with the secret on its command line.
            SparkContext._ensure_initialized()
            session = SparkSession.builder.config(map={**cluster.settings}).getOrCreate()
    except BaseException:
        cluster.close("The driver could not start.")
        raise
    _end_together(session, cluster)
    return session


def _end_together(session: "SparkSession", cluster: SparkCluster) -> None:
    context = session.sparkContext
    stop_driver = context.stop

    def stop() -> None:
        atexit.unregister(stop)
        try:
            stop_driver()
        finally:
            cluster.close()

    def abandon(loss: installation.SparkError) -> None:
        print(loss, file=sys.stderr)
        session.stop()

    context.stop = stop  # Spark has no hook for its end
    atexit.register(stop)
    cluster.on_loss(abandon)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
