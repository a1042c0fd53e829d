"""Tuning glibc's allocator for buffers of megabytes that come and go.

Left alone it returns each to the kernel, which must then fault in and zero the next.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "gnu_get_libc_version")


def keep_freed_buffers(size: int = 256 << 20) -> None:
    if _is_glibc:
        _libc.mallopt(_M_MMAP_THRESHOLD, min(size, 32 << 20))
        _libc.mallopt(_M_TRIM_THRESHOLD, size)
        _libc.mallopt(_M_ARENA_MAX, 1)  # only the main arena can be trimmed whole


def release_freed_buffers() -> None:
    if _is_glibc:
        _libc.malloc_trim(0)
