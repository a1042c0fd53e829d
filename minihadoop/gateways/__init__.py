"""Hadoop's HTTP interfaces. Each only translates to and from the clients of HDFS and YARN."""
