"""Limits on what a folder may hold."""

import errno
from collections.abc import Container

from minihadoop.common.units import format_size
from minihadoop.hdfs.errors import os_error
from minihadoop.hdfs.namenode.inodes import Folder


def check(
    parent: Folder, path: str, names: int, space: int, exempt: Container[Folder] = ()
) -> None:
    """Raise unless `parent` and its ancestors have room for so many more names and bytes."""
    for folder in parent.lineage():
        quota, wanted = folder.name_quota, folder.files + folder.folders + names
        if quota is not None and names > 0 and wanted > quota and folder not in exempt:
            raise os_error(
                errno.EDQUOT,
                path,
                f"The NameSpace quota (directories and files) of directory {folder.path} is "
                f"exceeded: quota={quota} file count={wanted}",
            )
        quota, wanted = folder.space_quota, folder.space + space
        if quota is not None and space > 0 and wanted > quota and folder not in exempt:
            raise os_error(
                errno.EDQUOT,
                path,
                f"The DiskSpace quota of {folder.path} is exceeded: quota = {quota} B = "
                f"{format_size(quota)} but diskspace consumed = {wanted} B = {format_size(wanted)}",
            )
