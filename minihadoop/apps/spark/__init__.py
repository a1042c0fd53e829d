"""Apache Spark on the cluster: its standalone master and workers as one YARN application."""
