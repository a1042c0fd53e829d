"""Finding Spark and Java on this machine."""

import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

from minihadoop.common.errors import MiniHadoopError

_MIN_JAVA = 17
_MIN_SPARK = 4  # before it, the daemons' web pages cannot be locked
_GET_JAVA = (
    f"Install Java {_MIN_JAVA} or newer (`apt install default-jre-headless`, or "
    "`brew install openjdk@21`), and put it on PATH or set JAVA_HOME."
)
_GET_SPARK = "Install it with `pip install 'minihadoop[spark]'`."


class SparkError(MiniHadoopError):
    """Spark cannot be started, or the cluster has ended it."""


def spark_home() -> Path:
    """The folder of the pyspark package, which holds all of Spark."""
    found = find_spec("pyspark")
    if not found or not found.origin:
        raise SparkError(f"Spark needs the pyspark package. {_GET_SPARK}")
    home = Path(found.origin).parent
    versions = (jar.stem.split("-")[2] for jar in home.glob("jars/spark-core_*.jar"))
    if int(next(versions, "0").partition(".")[0]) < _MIN_SPARK:
        raise SparkError(f"{home} is not Spark {_MIN_SPARK} or newer. {_GET_SPARK}")
    return home


def java_home() -> Path:
    """The Java that Spark's scripts would choose."""
    named = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=f"{named}/bin" if named else None)):
        where = f"JAVA_HOME, {named}, has none" if named else "there is none on PATH"
        raise SparkError(f"Spark needs Java, and {where}. {_GET_JAVA}")
    home = Path(named) if named else Path(java).resolve().parents[1]
    release = home / "release"  # a launcher that stands in for Java has none
    version = release.exists() and re.search(r'JAVA_VERSION="(?:1\.)?(\d+)', release.read_text())
    if version and int(version[1]) < _MIN_JAVA:
        raise SparkError(f"{home} is Java {version[1]}, which is too old for Spark. {_GET_JAVA}")
    return home


def variables() -> dict[str, str]:
    """What tells Spark's scripts, here or in a container on this machine, where both are."""
    spark, java = spark_home(), java_home()
    is_whole = (java / "release").exists()
    return {"SPARK_HOME": str(spark)} | ({"JAVA_HOME": str(java)} if is_whole else {})
