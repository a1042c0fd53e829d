"""Keeps pandas out of containers that do not use it.

Arrow imports pandas, where it is installed, the first time that it converts anything: half a
second and 60 MB in every container. So we let it look, and find none, and tell it later if a
user's step imports pandas after all.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pyarrow as pa


def defer_pandas() -> None:
    if "pandas" not in sys.modules:
        gate = _Gate()
        sys.meta_path.insert(0, gate)
        pa.array([""]).to_numpy(zero_copy_only=False)
        gate.is_open = True


class _Gate:
    is_open = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "pandas":
            return None
        if not self.is_open:
            raise ImportError(name)
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        sys.meta_path.insert(0, self)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_tell_arrow(module: ModuleType) -> None:
                execute(module)
                pa.array([0]).to_pandas()

            spec.loader.exec_module = execute_and_tell_arrow  # type: ignore[method-assign]
        return spec
