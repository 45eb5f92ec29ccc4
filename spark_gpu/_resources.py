"""Finds the folders that ship beside the Python code."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def resource(name: str) -> Path:
    """`kernels`, `jvm-bridge` or `conf`: inside the wheel, or at the top of a checkout."""
    packaged = _PACKAGE / "_data" / name
    return packaged if packaged.exists() else _PACKAGE.parent / name
