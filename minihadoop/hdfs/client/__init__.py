"""The blocking, thread-safe client of the file system."""

from minihadoop.hdfs.client.filesystem import FileSystem
from minihadoop.hdfs.client.status import BlockLocation, Checksum, FileStatus, Summary, Usage

__all__ = ["BlockLocation", "Checksum", "FileStatus", "FileSystem", "Summary", "Usage"]
