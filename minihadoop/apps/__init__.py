"""YARN applications other than MapReduce."""
