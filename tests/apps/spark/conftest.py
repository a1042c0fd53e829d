import pytest

from minihadoop import MiniCluster
from minihadoop.apps.spark import installation
from tests.support import require

# Short runs on few cores: compiling well would cost more than it saves.
QUICK = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
SETTINGS = f"""
spark.driver.extraJavaOptions {QUICK}
spark.executor.extraJavaOptions {QUICK}
spark.executor.cores 1
spark.sql.shuffle.partitions 2
spark.scheduler.maxRegisteredResourcesWaitingTime 300s
spark.locality.wait 60s
spark.log.level WARN
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    try:
        installation.variables()
    except installation.SparkError as error:
        require(False, str(error))
    folder = tmp_path_factory.mktemp("spark-conf")
    (folder / "spark-defaults.conf").write_text(SETTINGS)
    with pytest.MonkeyPatch.context() as patch, MiniCluster(nodes=2) as cluster:
        patch.setenv("SPARK_CONF_DIR", str(folder))
        patch.chdir(folder)
        yield cluster
