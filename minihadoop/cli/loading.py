"""Importing a command only when it is run."""

import gc
from importlib import import_module
from typing import Any


def load(name: str) -> Any:
    """What `module:attribute` names, below `minihadoop`.

    The collector is kept off what the imports make, both now and at exit: it would find no
    garbage there, and add a fifth to the time of a short command.
    """
    module, _, attribute = name.partition(":")
    gc.disable()
    try:
        return getattr(import_module(f"minihadoop.{module}"), attribute)
    finally:
        gc.freeze()
        gc.enable()
