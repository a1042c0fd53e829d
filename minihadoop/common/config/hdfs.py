"""The `hdfs` section of the config."""

from minihadoop.common.config.section import Section


class HdfsConfig(Section, frozen=True):
    pass
