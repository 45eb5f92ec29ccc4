"""Snappy elements and packed runs that the usual writers never emit, and malformed ones."""

from array import array
from random import Random

import pyarrow as pa
import pytest

from tests.support.sanitizers import sanitized_device

SOURCE = """
#include "io/parquet/rle.h"
#include "io/snappy/expand.h"
struct Stream { const u8* source; i64 size; u8* out; i64 count; i64 width, limit; u8* valid; };
KERNEL(snappy, Stream) {
  const bool valid = expand_snappy({args.source, args.source + args.size}, args.out, args.count);
  if (lane_id() == 0) *args.valid = valid;
}
KERNEL(snappy_by_one_lane, Stream) {
  const Bytes in{args.source, args.source + args.size};
  if (lane_id() == 0) *args.valid = expand_snappy<1>(in, args.out, args.count);
}
KERNEL(runs, Stream) {
  u32* out = reinterpret_cast<u32*>(args.out);
  const Bytes in{args.source, args.source + args.size};
  const bool valid = expand_runs(in, u32(args.width), args.count, args.limit, 0, out);
  if (lane_id() == 0) *args.valid = valid;
}
"""


def expand(device, kernel, stream, count, width=0, limit=0):
    out, valid = device.allocate(count * (4 if kernel == "runs" else 1)), device.allocate(1)
    source = device.upload(stream)
    device.load(SOURCE).launch(
        kernel,
        1,
        source=source,
        size=len(stream),
        out=out,
        count=count,
        width=width,
        limit=limit,
        valid=valid,
    )
    return bytes(device.download(out)) if device.download(valid)[0] else None


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def random_element(random, written):
    """The element, and the number of bytes that it gives."""
    if not written or random.random() < 0.4:
        size = random.choice([1, 2, 16, 17, 60, 61, 256])
        extra = random.choice([0, 0, 0, 2] if size <= 60 else [1, 2, 3, 4])
        tag = bytes([(59 + extra if extra else size - 1) << 2])
        length = (size - 1).to_bytes(extra, "little") if extra else b""
        return tag + length + random.randbytes(size), size
    distance = min(written, random.choice([1, 3, 8, 15, 16, 63, 64, 2047, 65535]))
    if distance < 2048 and random.random() < 0.4:
        size = random.randint(4, 11)
        return bytes([1 | size - 4 << 2 | distance >> 8 << 5, distance & 255]), size
    size, kind = random.randint(1, 64), random.choice([2, 2, 2, 3])
    return bytes([kind | size - 1 << 2]) + distance.to_bytes(2 * kind - 2, "little"), size


def random_stream(random, elements):
    body, size = b"", 0
    for _ in range(elements):
        element, gives = random_element(random, size)
        body, size = body + element, size + gives
    return varint(size) + body, size


def by_pyarrow(stream, size):
    try:
        return pa.Codec("snappy").decompress(stream, size, asbytes=True)
    except OSError:
        return None


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_snappy_element(device, seed):
    stream, size = random_stream(Random(seed), 500)
    expected = by_pyarrow(stream, size)
    assert expected is not None
    assert expand(device, "snappy", stream, size) == expected


def compressible(kind):
    random = Random(kind)
    if kind == "zeros":
        return bytes(20_000)
    if kind == "sorted numbers":
        return array("q", range(10**9, 10**9 + 3000)).tobytes()
    words = [random.randbytes(random.randint(1, 9)) for _ in range(50)]
    noise = [random.randbytes(size) for size in (511, 512, 513, 1025, 5000)]
    return b"".join(part for each in noise for part in (*random.choices(words, k=300), each))


@pytest.mark.parametrize("kind", ["zeros", "sorted numbers", "words and noise"])
def test_chains_of_copies_and_long_literals(device, kind):
    data = compressible(kind)
    assert expand(device, "snappy", pa.compress(data, "snappy", asbytes=True), len(data)) == data


def test_the_lanes_that_expand_snappy_do_not_race():
    data = compressible("words and noise")[:4000] + bytes(1500)
    stream = pa.compress(data, "snappy", asbytes=True)
    assert expand(sanitized_device("thread"), "snappy", stream, len(data)) == data


@pytest.mark.parametrize(("kernel", "count"), [("snappy_by_one_lane", 300), ("snappy", 100)])
def test_damaged_snappy_stays_in_bounds(kernel, count):
    """The loop for one lane moves more bytes than an element has, and a block guesses at tags."""
    device, random, refused = sanitized_device("address"), Random(0), 0
    for _ in range(count):
        stream, size = random_stream(random, 40)
        at = random.randrange(3, len(stream))
        damaged = stream[:at] + random.randbytes(1) + stream[at + 1 :]
        expected = by_pyarrow(damaged, size)
        assert expand(device, kernel, damaged, size) == expected
        refused += expected is None
    assert 0 < refused < count


@pytest.mark.parametrize(
    "element",
    [
        b"\x0e\x00\x00",
        b"\x0e\xc9\x00",
        b"\x0f\xff\xff\xff\xff",
        b"\xfc\xff\xff\xff\xff",
        b"\x10abcde",
    ],
    ids=["no distance", "before the start", "huge distance", "huge literal", "one byte too many"],
)
def test_malformed_snappy_is_refused(device, element):
    literals = b"\x24abcdefghij" * 20

    def stream(middle):
        return varint(404) + literals + middle + literals

    assert expand(device, "snappy", stream(b"\x0e\xc8\x00"), 404) is not None
    assert expand(device, "snappy", stream(element), 404) is None


def packed_run(numbers, width):
    bits = sum(number << at * width for at, number in enumerate(numbers))
    groups = len(numbers) // 8
    return varint(groups << 1 | 1) + bits.to_bytes(groups * width, "little")


def test_runs_of_every_width(device):
    random = Random(0)
    for width in range(1, 33):
        numbers = [random.getrandbits(width) for _ in range(600)]
        repeated = varint(70 << 1) + numbers[0].to_bytes((width + 7) // 8, "little")
        stream = packed_run(numbers, width) + repeated + packed_run(numbers[:16], width)
        expected = numbers + numbers[:1] * 70 + numbers[:11]
        count, limit = len(expected), max(numbers) + 1
        assert expand(device, "runs", stream, count, width, limit) == array("I", expected).tobytes()
        assert expand(device, "runs", stream, count, width, limit - 1) is None
        assert expand(device, "runs", stream[:-1], count, width, limit) is None
        assert expand(device, "runs", stream, count + 6, width, limit) is None
