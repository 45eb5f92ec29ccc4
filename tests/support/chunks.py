"""Does to packed chunks what the JVM does: takes them apart and joins their blocks."""

import struct
from itertools import accumulate, pairwise


def blocks_of(chunk):
    (count,) = struct.unpack_from("<q", chunk)
    bounds = struct.unpack_from(f"<{count + 1}q", chunk, 8)
    assert bounds[-1] == len(chunk) and all(bound % 16 == 0 for bound in bounds)
    return [bytes(chunk[start:end]) for start, end in pairwise(bounds)]


def chunk_of(blocks):
    blocks = [block for block in blocks if block]
    header_size = (8 * (len(blocks) + 2) + 15) // 16 * 16
    bounds = accumulate(map(len, blocks), initial=header_size)
    header = struct.pack(f"<{len(blocks) + 2}q", len(blocks), *bounds)
    return memoryview(header.ljust(header_size, b"\0") + b"".join(blocks))


def rows_in(block):
    return int.from_bytes(block[:8], "little")
