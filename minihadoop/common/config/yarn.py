"""The `yarn` section of the config."""

from minihadoop.common.config.section import Section


class YarnConfig(Section, frozen=True):
    pass
