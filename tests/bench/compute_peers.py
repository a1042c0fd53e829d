"""Hadoop, Spark and DuckDB on local files. Each is timed in a process of its own.

python -m tests.bench.compute_peers PEER WORKLOAD FOLDER RUNS [KEEP]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.timing import RUNS, Missing, best_seconds
from tests.support.java import hadoop_jars


def seconds(peer, workload, folder, runs=RUNS, keep=""):
    """With `keep`, the peer's output is left in that file."""
    if peer != "duckdb" and not shutil.which("javac"):
        raise Missing("install a JDK, 17 or newer")
    command = [sys.executable, "-m", __name__, peer, workload, folder, str(runs), keep]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.split()[-1])


def hadoop(workload, source, scratch):
    """A whole process for each run: Hadoop has no warm mode."""
    classpath = os.pathsep.join(map(str, [*hadoop_jars(), scratch]))
    java = Path(__file__).with_name("HadoopPeer.java")
    subprocess.run(["javac", "-cp", classpath, "-d", scratch, java], check=True)
    command = ["java", "-Xmx4g", "-cp", classpath, "HadoopPeer", workload, source]
    return lambda out: subprocess.run([*command, out], check=True, capture_output=True)


def spark_session():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def spark_rdd(workload, source, scratch):
    """Per-record Python functions, in a session that is already up."""
    context = spark_session().sparkContext

    def run(out):
        words = context.textFile(str(source)).flatMap(str.split)
        counts = words.map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b, 2)
        counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(str(out))

    return run


def spark_workload(workload, source, scratch):
    from tests.bench.workloads import WORKLOADS

    context = spark_session().sparkContext
    return lambda out: WORKLOADS[workload].spark(context, str(source)).saveAsTextFile(str(out))


def spark_sql(workload, source, scratch):
    """DataFrames, all in the JVM, in a session that is already up."""
    session = spark_session()
    from pyspark.sql.functions import explode, split

    def run(out):
        lines = session.read.text(str(source))
        if workload == "wordcount":
            words = lines.select(explode(split("value", r"\s+")).alias("word"))
            words.where("word != ''").groupBy("word").count().write.csv(str(out), sep="\t")
        else:
            lines.sort("value").write.text(str(out))

    return run


def spark_cold(workload, source, scratch):
    """A new process, session and job for each run."""
    script = f"import sys, {__spec__.name} as peers; peers.spark_rdd(*sys.argv[1:4])(sys.argv[4])"
    command = [sys.executable, "-c", script, workload, source, scratch]
    return lambda out: subprocess.run([*command, out], check=True, capture_output=True)


def duckdb(workload, source, scratch):
    """One native process with no cluster: what one machine can do."""
    import duckdb

    lines = (
        f"read_csv('{source}/*', columns={{'line': 'varchar'}}, delim='\x01', quote='',"
        " escape='', header=false, auto_detect=false, ignore_errors=true)"
    )
    query = {
        "wordcount": "select word, count(*) from (select unnest(string_split(line, ' ')) word"
        f" from {lines}) where word != '' group by word order by word",
        "sort": f"select line from {lines} order by line",
    }[workload]

    def run(out):
        out.mkdir()
        duckdb.sql(f"copy ({query}) to '{out}/all' (header false, quote '', delimiter '\x01')")

    return run


PEERS = {
    each.__name__: each
    for each in (hadoop, spark_rdd, spark_workload, spark_sql, spark_cold, duckdb)
}


def main(peer, workload, source, runs, keep=""):
    def clear():
        if keep:
            Path(keep).write_bytes(b"".join(part.read_bytes() for part in out.glob("part*")))
        shutil.rmtree(out)

    with tempfile.TemporaryDirectory() as scratch:
        run, out = PEERS[peer](workload, Path(source), Path(scratch)), Path(scratch, "out")
        print(best_seconds(lambda: run(out), clear, int(runs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
