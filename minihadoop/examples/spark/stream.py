"""Keep the errors of logs as they arrive: minihadoop spark-submit stream.py LOGS OUTPUT

Each run takes the files that its checkpoint has not seen. Without the trigger, it runs on.
"""

import sys

from pyspark.sql import SparkSession


def main(spark: SparkSession, logs: str, output: str) -> None:
    errors = spark.readStream.text(logs).where("value LIKE 'ERROR%'")
    writer = errors.writeStream.format("text").option("checkpointLocation", f"{output}.checkpoint")
    writer.trigger(availableNow=True).start(output).awaitTermination()


if __name__ == "__main__":
    main(SparkSession.builder.getOrCreate(), *sys.argv[1:])
