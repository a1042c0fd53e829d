"""The distributed file system: NameNode, DataNodes and their client."""
