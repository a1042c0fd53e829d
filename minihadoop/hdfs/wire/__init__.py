"""Hadoop's own protocols, as listeners inside the NameNode and DataNodes that only translate."""
