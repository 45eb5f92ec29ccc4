"""Handlers follow Spark 4.1. Where another release answers otherwise, they ask which it is."""

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.row import Row

_ASSUMED = "4.1"


def is_before(row: Row, major: int, minor: int) -> bool:
    release = row.settings.get("jvm.spark", _ASSUMED)
    return tuple(map(int, release.split("."))) < (major, minor)


def require_release(row: Row, major: int, minor: int, what: str) -> None:
    if is_before(row, major, minor):
        raise Unsupported(f"{what} is not supported before Spark {major}.{minor}")
