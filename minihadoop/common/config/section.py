"""What the sections of the config are made of."""

from typing import Annotated

import msgspec

Address = Annotated[str, msgspec.Meta(pattern=r"^\S+:\d{1,5}$")]
Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Section(msgspec.Struct, frozen=True, omit_defaults=True):
    """A group of settings. Checks across fields go in `__post_init__` and raise ValueError."""


class Size(int):
    """A number of bytes, which the file may write as `128MB`."""
