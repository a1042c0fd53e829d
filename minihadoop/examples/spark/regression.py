"""Fit, save and load an MLlib model: minihadoop spark-submit regression.py MODEL"""

import sys

from pyspark.ml.linalg import Vectors
from pyspark.ml.regression import LinearRegression, LinearRegressionModel
from pyspark.sql import SparkSession


def main(spark: SparkSession, path: str) -> None:
    points = [(3.0 * x + 2, Vectors.dense([x])) for x in range(20)]
    model = LinearRegression().fit(spark.createDataFrame(points, ["label", "features"]))
    model.write().overwrite().save(path)
    print(f"f(100) = {LinearRegressionModel.load(path).predict(Vectors.dense([100])):.1f}")


if __name__ == "__main__":
    main(SparkSession.builder.getOrCreate(), *sys.argv[1:])
