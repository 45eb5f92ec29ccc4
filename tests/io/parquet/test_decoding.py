"""Files from other writers decode to the values that were written."""

from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_gpu.plan.types import BOOLEAN, DOUBLE, LONG, STRING, DataType, decimal
from tests.support.parquet import random_column, random_file, run_scan, write
from tests.support.tables import arrow_batch, arrow_rows, exact

TIMESTAMP = DataType("timestamp")


def assert_decoded(result, rows):
    assert result.handed_back == []
    assert exact(result.rows) == exact(rows)
    assert result.metrics["deviceBytes"] > 0


def test_random_files(device, tmp_path):
    for seed in range(150 if device.name == "host" else 15):
        random = Random(f"{device.name} {seed}")
        path = tmp_path / f"{seed}.parquet"
        columns, rows = random_file(random, path, random.choice([1, 7, 100, 900]))
        assert_decoded(run_scan(device, path, columns), rows)


def test_files_from_duckdb(device, tmp_path):
    random = Random(1)
    types = [BOOLEAN, DataType("short"), LONG, DOUBLE, DataType("binary"), decimal(30, 2)]
    columns = {str(at): type for at, type in enumerate(types)}
    values = [random_column(random, type, 700, nulls=0.1) for type in types]
    source = arrow_batch(types, list(zip(*values, strict=True)))
    for codec in ("snappy", "zstd"):
        path = tmp_path / f"{codec}.parquet"
        duckdb.from_arrow(source).write_parquet(str(path), compression=codec)
        expected = arrow_rows(pq.read_table(path).to_batches()[0])
        assert_decoded(run_scan(device, path, columns), expected)


@pytest.mark.parametrize("bits", [0, 1, 8, 9, 13])
def test_dictionary_columns_stay_encoded(device, tmp_path, bits):
    values = [at * 7 % 2**bits for at in range(2**bits + 99)]
    result = run_scan(device, write(tmp_path / "f", {"a": LONG}, [values]), {"a": LONG})
    assert_decoded(result, [(value,) for value in values])
    column = result.batches[0].columns[0]
    assert column.values.nbytes == 2**bits * LONG.width
    assert not column.may_have_nulls


def test_int96(device, tmp_path):
    values = [0, -1, 1, None, -62135596800000000, 253402300799999999, 1700000000123456]
    path = write(tmp_path / "f", {"t": TIMESTAMP}, [values], use_deprecated_int96_timestamps=True)
    assert pq.read_metadata(path).schema.column(0).physical_type == "INT96"
    assert_decoded(run_scan(device, path, {"t": TIMESTAMP}), [(value,) for value in values])


def test_fixed_length_binary(device, tmp_path):
    values = [b"abc", None, b"\0\xff\1", b"abc"]
    pq.write_table(pa.table({"a": pa.array(values, pa.binary(3))}), tmp_path / "f")
    result = run_scan(device, tmp_path / "f", {"a": DataType("binary")})
    assert_decoded(result, [(value,) for value in values])


def test_long_shared_prefixes(device, tmp_path):
    """They outgrow the first guess, and reach back over many lanes."""
    values = [b"p" * 400 + b"%05d" % at * (at % 3) if at % 11 else None for at in range(700)]
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    path = write(tmp_path / "f", {"a": STRING}, [values], **options)
    assert_decoded(run_scan(device, path, {"a": STRING}), list(zip(values)))


def test_split_byte_streams_are_read_only_where_spark_reads_them(device, tmp_path):
    options = {"use_dictionary": False, "use_byte_stream_split": True}
    path = write(tmp_path / "f", {"a": DOUBLE}, [[1.5, None]], **options)
    assert run_scan(device, path, {"a": DOUBLE}).rows == [(1.5,), (None,)]
    assert run_scan(device, path, {"a": DOUBLE}, byte_stream_split=False).handed_back


def test_a_large_row_group_comes_in_bounded_batches(device, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "batch_rows", 100)
    columns = {"plain": LONG, "coded": STRING}
    values = [list(range(250)), [None, b"a"] * 125]
    result = run_scan(
        device, write(tmp_path / "f", columns, values, use_dictionary=["coded"]), columns
    )
    assert_decoded(result, list(zip(*values, strict=True)))
    assert [batch.rows for batch in result.batches] == [84, 84, 82]
