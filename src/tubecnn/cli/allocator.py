"""Tuning malloc for training."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again takes a third of a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        for parameter in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)
