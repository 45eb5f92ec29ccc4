"""Inflates a gzip file on the host, since its stream can only be decoded in order."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator

from spark_gpu.device.headers import declared_constant
from spark_gpu.io.errors import LeaveToSpark

LONGEST_LINE = declared_constant("io/lines/records.h", "LONGEST_LINE")
_PIECE_BYTES = LONGEST_LINE // 4
_FIRST_BYTES = 1 << 20
_GROWTH = 4
_GZIP = 16 + zlib.MAX_WBITS


def inflated(compressed: Iterable[memoryview]) -> Iterator[bytes]:
    """The text of all the file's members, in small pieces however much it expands."""
    member = zlib.decompressobj(_GZIP)
    try:
        for block in compressed:
            # zlib copies the input that it has yet to read, so it gets little at a time.
            for start in range(0, len(block), _PIECE_BYTES // 4):
                rest: bytes | memoryview = block[start : start + _PIECE_BYTES // 4]
                while rest:
                    if member.eof:
                        member = zlib.decompressobj(_GZIP)
                    yield member.decompress(rest, _PIECE_BYTES)
                    rest = member.unused_data if member.eof else member.unconsumed_tail
    except zlib.error as error:
        raise LeaveToSpark(f"it is not sound gzip ({error})") from error
    if not member.eof:
        raise LeaveToSpark("it is cut short")


def whole_lines(pieces: Iterable[bytes], most_bytes: int) -> Iterator[list[bytes]]:
    """Gathers pieces into texts that end with a line. They start small, for the sake of limits.

    No line is longer than Spark's line reader would send, so that it can take over after any text.
    """
    text: list[bytes] = []
    size, since_line_end, wanted = 0, 0, _FIRST_BYTES
    for piece in pieces:
        if since_line_end + len(piece) > LONGEST_LINE:
            raise LeaveToSpark("it has a very long line")
        # A CR at the very end may have its LF in the next piece.
        end = 1 + (found if (found := piece.rfind(b"\n")) >= 0 else piece.rfind(b"\r", 0, -1))
        since_line_end = len(piece) - end + (0 if end else since_line_end)
        if end and size + end >= min(wanted, most_bytes):
            yield [*text, piece[:end]]
            text, size, wanted = [piece[end:]], since_line_end, min(wanted * _GROWTH, most_bytes)
        else:
            text.append(piece)
            size += len(piece)
    if size:
        yield text
