"""Hadoop's ids. Each holds its parents', so none needs a look-up."""

import re

from minihadoop.common.errors import InvalidRequest

_ID = re.compile(
    r"application_(\d+_\d+)|appattempt_(\d+_\d+)_(\d+)|container_(?:e\d+_)?(\d+_\d+)_(\d+)_\d+"
)


def application_id(started_ms: int, number: int) -> str:
    return f"application_{started_ms}_{number:04}"


def attempt_id(application: str, attempt: int) -> str:
    return f"appattempt_{application.removeprefix('application_')}_{attempt:06}"


def container_id(epoch: int, application: str, attempt: int, number: int) -> str:
    """The epoch counts ResourceManager starts, so that no restart can repeat an id."""
    return (
        f"container_e{epoch:02}_{application.removeprefix('application_')}_{attempt:02}_{number:06}"
    )


def application_of(id: str) -> str:
    """The application of an application, attempt or container id."""
    parts = _parse(id)
    return f"application_{parts[1] or parts[2] or parts[4]}"


def attempt_of(id: str) -> int:
    """The attempt's number in an attempt or container id; 0 in an application id."""
    parts = _parse(id)
    return int(parts[3] or parts[5] or 0)


def _parse(id: str) -> re.Match[str]:
    if not (parts := _ID.fullmatch(id)):
        raise InvalidRequest(
            f"{id!r} is not a YARN id. Those look like application_1700000000000_0001; "
            "`yarn application -list -appStates ALL` shows them."
        )
    return parts
