"""The DataNode: replicas on disk, the write pipeline, and the orders of the NameNode."""
