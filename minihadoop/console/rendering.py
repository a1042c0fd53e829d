"""From a page to its HTML. Jinja and each template are loaded when first needed."""

import stat
import time
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from minihadoop.common.text import counted
from minihadoop.common.units import format_size
from minihadoop.console import words
from minihadoop.console.visit import Page, Visit

if TYPE_CHECKING:
    from jinja2 import Environment


def render(page: Page, visit: Visit) -> bytes:
    template = _environment().get_template(page.template)
    return template.render(page.values, visit=visit, now=time.time()).encode(errors="replace")


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("minihadoop.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "count": counted,
        "duration": words.duration,
        "gist": words.gist,
        "grouped": "{:,}".format,
        "locality": words.locality,
        "percent": words.percent,
        "permissions": lambda mode: stat.filemode(mode)[1:],
        "quoted": quote,
        "size": format_size,
        "state": words.state,
        "task": words.task,
        "utc": lambda seconds: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)),
    }
    return environment
