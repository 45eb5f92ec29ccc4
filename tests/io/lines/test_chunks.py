"""Every line belongs to exactly one split, wherever the splits and the chunks are cut."""

import gzip
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from spark_gpu.io.lines import chunks
from spark_gpu.io.lines import gzip as inflating
from spark_gpu.plan.types import STRING
from tests.support.lines import hadoop_lines, scan_lines
from tests.support.parquet import split_of, write_checksums

BOM = b"\xef\xbb\xbf"


def lines_of(device, source, **options):
    scanned = scan_lines(device, "text", source, {"value": STRING}, **options)
    return [line for (line,) in scanned.rows], scanned


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (b"a\nb\r\nc\rd", [b"a", b"b", b"c", b"d"]),
        (b"\n\r\r\n\n", [b""] * 4),
        (b"1234567\r\n1234567\r", [b"1234567"] * 2),
        (BOM + b"a\n" + BOM, [b"a", BOM]),
        (BOM + b"\n", [b""]),
        (BOM, []),
    ],
)
def test_line_endings_and_byte_order_marks(device, tmp_path, text, lines):
    (path := tmp_path / "text").write_bytes(text)
    assert lines_of(device, path)[0] == lines == hadoop_lines(text)


@pytest.mark.parametrize("remote", [False, True])
def test_random_splits_and_chunks(device, tmp_path, monkeypatch, remote):
    random, path = Random(remote), tmp_path / "text"
    monkeypatch.setattr(chunks, "_FIRST_BYTES", 3)
    monkeypatch.setattr(chunks, "_OVERHANGS", (2, 9000))
    text = BOM + b"".join(random.choices([b"\n", b"\r", b"\r\n", b"ab", b"x" * 150], k=300))
    path.write_bytes(text)
    write_checksums(path)
    cuts = sorted({0, 1, 4, len(text), *random.sample(range(len(text)), 12)})
    for start, end in pairwise(cuts):
        lines, scanned = lines_of(device, [split_of(path, start, end - start, remote=remote)])
        assert lines == hadoop_lines(text, start, end - start) and not scanned.handed_back
    splits = [split_of(path, start, end - start) for start, end in pairwise(cuts)]
    assert lines_of(device, splits)[0] == text[3:].splitlines()


def test_spark_finds_the_lines_from_a_very_long_one_on(device, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_FIRST_BYTES", 10)
    monkeypatch.setattr(chunks, "_OVERHANGS", (5, 50))
    lines = [b"one", b"two", b"three", b"four", b"x" * 200, b"five"]
    (path := tmp_path / "text").write_bytes(b"\n".join(lines))
    found, scanned = lines_of(device, path)
    assert found == lines and scanned.handed_back == [(0, 10, path.stat().st_size - 10)]


def test_spark_finds_the_lines_of_a_compressed_or_damaged_file(device, tmp_path):
    paths = [tmp_path / name for name in ("text.GZ", "damaged", "sound")]
    for path in paths:
        path.write_bytes(b"one\ntwo")
        write_checksums(path)
    paths[1].write_bytes(b"One\ntwo")
    lines, scanned = lines_of(device, [split_of(path) for path in paths])
    assert lines == [b"one", b"two", b"One", b"two", b"one", b"two"]
    assert scanned.handed_back == [(0, 0, 7), (1, 0, 7)]


@pytest.mark.parametrize("remote", [False, True])
def test_gzip_of_several_members(device, tmp_path, monkeypatch, remote):
    random, path = Random(remote), tmp_path / "text.gz"
    monkeypatch.setattr(chunks, "_FIRST_BYTES", 7)
    monkeypatch.setattr(inflating, "_PIECE_BYTES", 16)
    monkeypatch.setattr(inflating, "_FIRST_BYTES", 2)
    monkeypatch.setattr(inflating, "_GROWTH", 2)
    text = BOM + b"".join(random.choices([b"\n", b"\r", b"\r\n", b"ab", BOM], k=600))
    path.write_bytes(b"".join(map(gzip.compress, [text[:2], b"", text[2:301], text[301:]])))
    write_checksums(path)
    lines, scanned = lines_of(device, [split_of(path, remote=remote)])
    assert lines == hadoop_lines(text) and not scanned.handed_back


@pytest.mark.parametrize(("last", "garbage"), [(b"x" * 300, b""), (b"x", b"garbage")])
def test_spark_goes_on_where_gzip_is_unusual(device, tmp_path, monkeypatch, last, garbage):
    monkeypatch.setattr(inflating, "_PIECE_BYTES", 16)
    monkeypatch.setattr(inflating, "_FIRST_BYTES", 20)
    monkeypatch.setattr(inflating, "LONGEST_LINE", 100)
    lines = [*(b"%d" % number for number in range(99)), last, b"end"]
    (path := tmp_path / "text.gz").write_bytes(gzip.compress(b"\n".join(lines)) + garbage)
    found, scanned = lines_of(device, path)
    assert found == lines and scanned.handed_back and scanned.metrics["deviceBytes"] > 20


def test_the_bridge_and_the_kernels_have_one_longest_line():
    [source] = Path(__file__).parents[3].glob("jvm-bridge/src/**/LineSplitsRDD.scala")
    assert f"LongestLine = {inflating.LONGEST_LINE}\n" in source.read_text()
