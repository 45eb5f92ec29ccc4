"""The run-length encodings, against a plain decoder and the examples of the specification."""

from random import Random

import pytest

from spark_gpu.io.orc import jobs
from spark_gpu.io.orc.jobs import Coding
from tests.support.orc_streams import CODINGS, decode, expected_values, random_stream
from tests.support.sanitizers import run_sanitized


@pytest.mark.parametrize(
    ("stream", "values"),
    [
        ("0a2710", [10000] * 5),
        ("5e035ca1ab1edeadbeef", [23713, 43806, 57005, 48879]),
        (
            "8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8",
            [2030, 2000, 2020, 1000000, *range(2040, 2200, 10)],
        ),
        ("c609020222424246", [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]),
    ],
)
def test_the_examples_of_version_2(device, stream, values):
    data = bytes.fromhex(stream)
    assert decode(device, data, Coding.RLE_V2, [len(values)], False) == values
    assert expected_values(data, Coding.RLE_V2, len(values), False) == values


def check_random_streams(device, codings=CODINGS):
    random = Random(1)
    for coding, bits in [*((each, 64) for each in codings), (Coding.VARINTS, 128)]:
        data, count = random_stream(random, coding, 6 if coding == Coding.BIT_RLE else 25, bits)
        is_signed = coding not in (Coding.BYTE_RLE, Coding.BIT_RLE) and random.random() < 0.5
        expected = expected_values(data, coding, count, is_signed, bits)
        for counts in [count], [1, 0, count // 2, count - count // 2 - 1]:
            assert decode(device, data, coding, counts, is_signed, bits) == expected


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(jobs, "PIECE_VALUES", 700)


def test_streams_in_pieces_and_in_ranges(device, small_pieces):
    check_random_streams(device)


@pytest.mark.needs_cpu_compiler
def test_lanes_do_not_race(small_pieces):
    run_sanitized("thread", lambda device: check_random_streams(device, [Coding.RLE_V2]))
