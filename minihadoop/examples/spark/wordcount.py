"""Count words with RDDs: minihadoop spark-submit wordcount.py INPUT OUTPUT"""

import sys
from operator import add

from pyspark.sql import SparkSession


def main(spark: SparkSession, source: str, output: str) -> None:
    words = spark.sparkContext.textFile(source).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(output)


if __name__ == "__main__":
    main(SparkSession.builder.getOrCreate(), *sys.argv[1:])
