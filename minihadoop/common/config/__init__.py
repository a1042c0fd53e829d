"""The cluster's one YAML file, as typed and frozen structs."""

from minihadoop.common.config.files import (
    CONFIG_FILE,
    config_from,
    config_path,
    config_to_dict,
    default_home,
    load_config,
    read_yaml,
)
from minihadoop.common.config.root import Config, Node
from minihadoop.common.config.section import Section, Size

__all__ = [
    "CONFIG_FILE",
    "Config",
    "Node",
    "Section",
    "Size",
    "config_from",
    "config_path",
    "config_to_dict",
    "default_home",
    "load_config",
    "read_yaml",
]
