"""The `web` section of the config."""

from minihadoop.common.config.section import Section


class WebConfig(Section, frozen=True):
    pass
