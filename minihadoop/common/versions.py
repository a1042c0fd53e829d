"""The release of Apache Hadoop whose commands and protocols we follow."""

HADOOP_VERSION = "3.5.0"
