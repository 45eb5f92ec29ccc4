"""Hashes, Bloom filters and IN."""

import math
import struct
from random import Random

from spark_gpu.plan.types import BOOLEAN, DOUBLE, INTEGER, LONG, STRING, decimal
from tests.support.plans import call, predicate
from tests.support.projection import BINARY, BYTE, FLOAT, Projection, varied_value, wrapped
from tests.support.tables import ALL_TYPES, literal

PRIMES = [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63]
PRIMES += [0x27D4EB2F165667C5]


def rotated(number, by, bits):
    number %= 2**bits
    return (number << by | number >> bits - by) % 2**bits


def avalanched(state, steps, bits):
    for shift, factor in steps:
        state %= 2**bits
        state = (state ^ state >> shift) * factor
    return state


def murmur3(data, state):
    for word in struct.unpack(f"<{len(data) // 4}i{len(data) % 4}b", data):
        state ^= rotated(word * 0xCC9E2D51, 15, 32) * 0x1B873593
        state = rotated(state, 13, 32) * 5 + 0xE6546B64
    steps = [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]
    return wrapped(avalanched(state ^ len(data), steps, 32), INTEGER)


def xxhash64(data, seed):
    p1, p2, p3, p4, p5 = PRIMES

    def mixed(lane, word):
        return rotated(lane + word * p2, 31, 64) * p1

    words = struct.unpack_from(f"<{len(data) // 8}Q", data)
    striped, state = len(data) // 32 * 4, seed + p5
    if striped:
        lanes = [seed + p1 + p2, seed + p2, seed, seed - p1]
        for at, word in enumerate(words[:striped]):
            lanes[at % 4] = mixed(lanes[at % 4], word)
        state = sum(rotated(lane, by, 64) for lane, by in zip(lanes, [1, 7, 12, 18], strict=True))
        for lane in lanes:
            state = (state ^ mixed(0, lane)) * p1 + p4
    state += len(data)
    for word in words[striped:]:
        state = rotated(state ^ mixed(0, word), 27, 64) * p1 + p4
    rest = data[8 * len(words) :]
    if len(rest) >= 4:
        state = rotated(state ^ int.from_bytes(rest[:4], "little") * p1, 23, 64) * p2 + p3
    for byte in rest[len(rest) // 4 * 4 :]:
        state = rotated(state ^ byte * p5, 11, 64) * p1
    return wrapped(avalanched(state, [(33, p2), (29, p3), (32, 1)], 64), LONG)


def hashed_bytes(value, type):
    if type.is_view:
        return value
    if isinstance(value, float):
        return struct.pack(
            "<f" if type == FLOAT else "<d", math.nan if value != value else value + 0
        )
    if type.is_wide_decimal:
        return value.to_bytes(max(value, ~value).bit_length() // 8 + 1, "big", signed=True)
    return int(value).to_bytes(max(type.width, 4), "little", signed=True)


def test_the_references_give_what_spark_documents():
    """For hash('Spark', array(123), 2), and the same with xxhash64."""
    numbers = [hashed_bytes(number, INTEGER) for number in (123, 2)]
    assert murmur3(numbers[1], murmur3(numbers[0], murmur3(b"Spark", 42))) == -1321691492
    assert xxhash64(numbers[1], xxhash64(numbers[0], xxhash64(b"Spark", 42))) == 5602566077635097486


def test_hashes(device):
    projection = Projection(Random(1))
    columns = [projection.column(type) for type in ALL_TYPES]
    for name, type, function in [("Murmur3Hash", INTEGER, murmur3), ("XxHash64", LONG, xxhash64)]:

        def chained(*values, function=function):
            state = 42
            for value, column in zip(values, columns, strict=True):
                if value is not None:
                    state = function(hashed_bytes(value, column.type), state)
            return state

        projection.expect(call(name, type, *columns, seed=42), chained, strict=False)
    projection.check(device)


def probed_bits(value, version, size):
    first = murmur3(hashed_bytes(value, LONG), 0 if version == 1 else 7)
    step = murmur3(hashed_bytes(value, LONG), first)
    start, type = (first, INTEGER) if version == 1 else (first * (2**31 - 1), LONG)
    sums = (wrapped(start + probe * step, type) for probe in (1, 2, 3))
    return {max(each, ~each) % size for each in sums}


def expect_bloom_filter(projection, version, words):
    key = projection.column(LONG, lambda random: random.randint(-50, 50))
    bits = set().union(*(probed_bits(value, version, 64 * words) for value in range(-50, 50, 3)))
    header = struct.pack(">3i", 1, 3, words) if version == 1 else struct.pack(">4i", 2, 3, 7, words)
    array = sum(1 << bit for bit in bits).to_bytes(8 * words, "little")
    data = header + struct.pack(f">{words}Q", *struct.unpack(f"<{words}Q", array))
    projection.expect(
        predicate("BloomFilterMightContain", literal(BINARY, data), key),
        lambda value: probed_bits(value, version, 64 * words) <= bits,
    )


def is_in(value, items):
    if any(item == value or (item != item and value != value) for item in items):
        return True
    return None if None in items else False


def test_membership(device):
    random = Random(2)
    projection = Projection(random)
    expect_bloom_filter(projection, version=1, words=3)
    expect_bloom_filter(projection, version=2, words=4)
    for type in [BOOLEAN, BYTE, LONG, FLOAT, DOUBLE, decimal(38, 10), STRING]:
        pool = [varied_value(random, type) for _ in range(60)]
        column = projection.column(type, lambda random, pool=pool: random.choice(pool))
        for items in (pool[:1], [*pool[:25], None]):
            values = [literal(type, item).fields["value"] for item in items]
            in_set = call("InSet", BOOLEAN, column, values=values)
            projection.expect(in_set, lambda value, items=items: is_in(value, items))
        in_list = predicate("In", column, *(literal(type, item) for item in pool[:3]))
        projection.expect(in_list, lambda value, pool=pool: is_in(value, pool[:3]))
    small = [projection.column(LONG, lambda random: random.randrange(3)) for _ in range(3)]
    projection.expect(
        predicate("In", *small),
        lambda value, *items: None if value is None else is_in(value, items),
        strict=False,
    )
    projection.check(device)
