"""Finding, reading and checking the config file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec

from minihadoop.common.config.root import Config
from minihadoop.common.config.section import Section, Size
from minihadoop.common.errors import ConfigError
from minihadoop.common.spelling import did_you_mean
from minihadoop.common.units import parse_size

CONFIG_FILE = "cluster.yaml"


def default_home() -> Path:
    return Path(os.environ.get("MINIHADOOP_HOME") or "~/.minihadoop").expanduser().absolute()


def config_path() -> Path:
    return Path(os.environ.get("MINIHADOOP_CONF") or default_home() / CONFIG_FILE).expanduser()


def load_config(path: str | Path | None = None) -> Config:
    """The config at `path`, or of the cluster that the environment points to."""
    if path is None and not os.environ.get("MINIHADOOP_CONF") and not config_path().exists():
        raise ConfigError(
            f"There is no cluster in {default_home()}. Start one with `minihadoop up`, "
            "or set MINIHADOOP_CONF to the config file of another."
        )
    file = Path(path or config_path()).absolute()
    return config_from(read_yaml(file), folder=file.parent, source=str(file))


def read_yaml(file: Path) -> dict[str, Any]:
    try:
        settings = msgspec.yaml.decode(file.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read the config file {file}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise ConfigError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(settings, dict | None):
        raise ConfigError(f"{file} must hold `name: value` settings.")
    return settings or {}


def config_from(settings: Mapping[str, Any], *, folder: Path, source: str = "config") -> Config:
    """Check `settings` and type them. Relative paths in them start at `folder`."""
    try:
        known = _known_settings(settings, Config, "")
        config = msgspec.convert(known, Config, strict=False, dec_hook=_decode_size)
    except (msgspec.ValidationError, ConfigError) as error:
        raise ConfigError(f"{source}: {str(error).replace('`$.', '`')}") from None
    return msgspec.structs.replace(
        config,
        data_dir=str(folder / Path(config.data_dir).expanduser()),
        token_file=str(folder / Path(config.token_file).expanduser()),
    )


def config_to_dict(config: Config) -> dict[str, Any]:
    """The settings that differ from the defaults, as `config_from` takes them."""
    settings: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(config, enc_hook=int))
    return settings


def _decode_size(kind: type, value: object) -> Size:
    return Size(parse_size(str(value)))


def _known_settings(value: Any, kind: Any, prefix: str) -> Any:
    """`value` without its empty settings. A name that `kind` does not have is refused."""
    if isinstance(kind, type) and issubclass(kind, Section) and isinstance(value, Mapping):
        fields = {field.name: field.type for field in msgspec.structs.fields(kind)}
        for name in value:
            if name not in fields:
                hint = did_you_mean(str(name), fields)
                raise ConfigError(f"unknown setting `{prefix}{name}`. {hint}")
        return {
            name: _known_settings(setting, fields[name], f"{prefix}{name}.")
            for name, setting in value.items()
            if setting is not None
        }
    inner = [arg for arg in get_args(kind) if isinstance(arg, type) and issubclass(arg, Section)]
    if inner and isinstance(value, list | tuple):
        return [_known_settings(item, inner[0], prefix) for item in value]
    if inner and isinstance(value, Mapping):
        if type(None) in get_args(kind):
            return _known_settings(value, inner[0], prefix)
        return {k: _known_settings(v or {}, inner[0], f"{prefix}{k}.") for k, v in value.items()}
    return value
