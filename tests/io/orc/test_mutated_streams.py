"""Damaged streams under AddressSanitizer. SPARK_GPU_MUTATIONS says how many of each kind.

Each has its own allocation, and must give what a plain decoder gives, or be refused as by that.
"""

import os
import zlib
from collections import Counter
from contextlib import suppress
from random import Random

import pyarrow as pa
import pytest

from spark_gpu.io.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.io.orc import jobs
from spark_gpu.io.orc.codecs import Compression, Stream, expand
from spark_gpu.io.orc.jobs import Coding
from tests.support.orc_streams import CODINGS, decode, expected_values, random_stream
from tests.support.parquet import mutated
from tests.support.sanitizers import sanitized_device

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 100))
pytestmark = pytest.mark.needs_cpu_compiler


def test_mutated_runs(monkeypatch):
    monkeypatch.setattr(jobs, "PIECE_VALUES", 300)
    device, random, outcomes = sanitized_device("address"), Random(0), Counter()
    for _ in range(MUTATIONS):
        coding = random.choice(CODINGS)
        bits = random.choice([64, 128]) if coding == Coding.VARINTS else 64
        is_signed = coding not in (Coding.BYTE_RLE, Coding.BIT_RLE) and random.random() < 0.5
        data, count = random_stream(random, coding, random.randint(1, 4), bits)
        data, count = bytes(mutated(random, data, 0, len(data))), min(count, 500)
        values = None
        with suppress(LeaveToSpark):
            values = decode(device, data, coding, [count], is_signed, bits)
        expected = expected_values(data, coding, count, is_signed, bits)
        # Of a run of literals, a block reads only those that it needs.
        is_cut_off = coding == Coding.RLE_V1 and expected is None
        assert values == expected or is_cut_off, (coding, count, data.hex())
        outcomes["refused" if values is None else "decoded"] += 1
    print(outcomes)
    assert len(outcomes) == 2


def chunk(compression, body, is_original):
    if not is_original and compression == Compression.ZLIB:
        body = zlib.compress(body, wbits=-15)
    elif not is_original:
        body = pa.Codec(compression.name.lower()).compress(body, asbytes=True)
    return (2 * len(body) + is_original).to_bytes(3, "little") + body


def test_mutated_chunks():
    device, random, outcomes = sanitized_device("address"), Random(0), Counter()

    def expanded(compression, data):
        streams = Stream.table_of(offset=[0], size=len(data), block_size=300)
        result = expand(device, compression, memoryview(data), streams, 1 << 20)
        assert result.offsets.tolist() == [0, result.data.nbytes]
        return bytes(device.download(result.data))

    for number in range(MUTATIONS):
        compression = random.choice([Compression.SNAPPY, Compression.ZSTD, Compression.ZLIB])
        bodies = [random.randbytes(7) * random.randint(1, 40) for _ in range(random.randint(1, 3))]
        data = b"".join(chunk(compression, body, random.random() < 0.3) for body in bodies)
        if number % 10 == 0:
            assert expanded(compression, data) == b"".join(bodies)
        try:
            assert len(expanded(compression, mutated(random, data, 0, len(data)))) <= 100 * len(
                data
            )
            outcomes["expanded"] += 1
        except FOR_SPARK:
            outcomes["refused"] += 1
    print(outcomes)
    assert len(outcomes) == 2
