"""Short programs for Apache Spark, to run with `minihadoop spark-submit` or its shells."""
