"""A directory of captures: what lies where, and whether it can be trusted."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

FORMAT_VERSION = 1
MANIFEST_SUFFIX = ".capture.json"

Outcome = Literal["finished", "row_error", "stopped"]


class CaptureError(Exception):
    """A capture cannot be replayed. The message names the file and the cause."""


@dataclass
class Capture:
    """One task's manifest. Paths are relative to the directory; slots are keys, as text."""

    fragment: str
    partition: int
    outcome: Outcome = "finished"
    parameters: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    answer: str = ""
    error: dict[str, Any] | None = None
    """The `expression` that failed, and the file of its `row`."""
    files: dict[str, int] = field(default_factory=dict)
    """The CRC-32 of every file that the task needs."""

    def write(self, path: Path) -> None:
        content = asdict(self)
        manifest = {"version": FORMAT_VERSION, "crc32": _content_crc(content), "task": content}
        path.write_text(json.dumps(manifest, indent=1))

    @staticmethod
    def read(path: Path) -> Capture:
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["version"] > FORMAT_VERSION:
                raise CaptureError(
                    f"{path} has format {manifest['version']}, but this spark-gpu reads only up to "
                    f"{FORMAT_VERSION}. Replay it with a newer one."
                )
            if manifest["crc32"] != _content_crc(manifest["task"]):
                raise ValueError("its checksum is wrong")
            capture = Capture(**manifest["task"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise CaptureError(f"{path} is damaged: {error}") from error
        for name, crc in capture.files.items():
            if not (path.parent / name).is_file():
                raise CaptureError(f"{path} needs {name}, which is missing")
            if file_crc(path.parent / name) != crc:
                raise CaptureError(f"{path} needs {name}, which is damaged or has been changed")
        return capture


def digest(text: str) -> str:
    """For the name of a file that several tasks share."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def reread_key(slot: int, split: int, start: int, length: int) -> str:
    """The key in `inputs` of the rows that Spark's own reader gave for part of a split."""
    return f"{slot}-split{split}-{start}-{length}"


def read_batches(path: Path) -> Iterator[pa.RecordBatch]:
    """A stream with no batches is an empty file."""
    if path.stat().st_size:
        with pa.OSFile(str(path)) as file:
            yield from pa.ipc.open_stream(file)


def file_crc(path: Path) -> int:
    status = path.stat()
    return _file_crc(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4096)
def _file_crc(path: Path, *_identity: int) -> int:
    """Cached, because many tasks share a Parquet file."""
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            crc = zlib.crc32(piece, crc)
    return crc


def _content_crc(content: Any) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
