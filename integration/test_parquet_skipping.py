"""Where the data that Spark's reader skips changes an answer, the plugin gives that answer."""

import pyarrow as pa
import pytest

from integration.harness import run_query, settings
from integration.harness.scans import PARQUET, read, write

NAN = float("nan")


def floats(path, values, type="double", **options):
    """As a column, and as a field."""
    column = pa.array(values, type)
    return write(path, {"x": column, "s": pa.StructArray.from_arrays([column], ["x"])}, **options)


@pytest.mark.parametrize(
    ("values", "where"),
    [
        ([-0.0, 5, -5], "x <=> 0"),
        ([-0.0, -5], "s.x >= 0"),
        ([0.0, 5], "x <= double('-0.0')"),
        ([-0.0, 5], "x IN (0, 1, 2)"),
        ([-0.0, 50], f"x IN {tuple(range(12))}"),
        ([NAN, 1], "2 < x"),
        ([NAN, 1], "s.x = float('NaN')"),
    ],
)
@pytest.mark.parametrize("type", ["float", "double"])
def test_matching_rows_that_sparks_reader_loses(spark, scanned, tmp_path, values, where, type):
    query = read(floats(tmp_path / "f", values * 20, type), where=where)
    assert scanned(query, by=None)["numOutputRows"] == 0
    unpushed = {PARQUET + "filterPushdown": "false"}
    scanned(query, unpushed)
    assert len(run_query(spark, query, unpushed).rows) == 20


def test_odd_floats_go_to_spark_only_where_it_may_lose_them(spark, scanned, tmp_path):
    scanned(read(floats(tmp_path / "plain", [0.0, None, 3]), where="x >= 0 OR s.x = 0"))
    scanned(read(floats(tmp_path / "signed", [-0.0, 3]), where="x < 4"))
    kept = floats(tmp_path / "kept", [NAN, 1, 3])
    scanned(read(kept, where="x > 2"), by="spark")
    with settings(spark, {"spark.gpu.enabled": "false"}):
        read(kept)(spark).write.parquet(str(tmp_path / "spark"))
    scanned(read(tmp_path / "spark", where="x > 2"))
    lost = floats(tmp_path / "lost", [NAN, 1, 3, 4], row_group_size=2)
    scanned(
        f"SELECT x FROM parquet.`{lost}` WHERE x > (SELECT max(id) + 2d FROM range(1))", by=None
    )


@pytest.fixture(scope="module")
def numbers_last(tmp_path_factory):
    """Only the second row group has numbers in `text`."""
    ids = [1] * 20 + [2] * 20
    columns = {
        "text": ["x"] * 20 + ["1"] * 20,
        "kind": ["a", "z"] * 10 + ["m"] * 20,
        "id": ids,
        "x": [float(id) for id in ids],
        "s": [{"id": id} for id in ids],
    }
    return write(tmp_path_factory.mktemp("kinds") / "f", columns, row_group_size=20)


ANSI = {"spark.sql.ansi.enabled": "true"}


@pytest.mark.parametrize("pushed", ["kind = 'm'", "id != 1", "id <=> 2", "s.id > 1", "x > 1"])
def test_no_error_comes_from_a_row_that_sparks_reader_skips(scanned, numbers_last, pushed):
    query = read(numbers_last, where=f"int(text) > 0 AND {pushed}")
    assert scanned(query, ANSI, by="spark", error=False)["numOutputRows"] == 20


def test_filters_that_may_fail(scanned, numbers_last):
    scanned(read(numbers_last, where="int(text) > 0 AND kind != 'a'"), ANSI, by=None, error=True)
    scanned(read(numbers_last, where="kind = 'm' AND int(text) > 0"), ANSI)
    scanned(read(numbers_last, where="10 / id > 0 AND kind = 'm'"), ANSI)
    only_on_spark = "format_string('%d', int(text)) = '1' AND kind = 'm'"
    scanned(read(numbers_last, where=only_on_spark), ANSI, by="spark", error=False)


@pytest.mark.parametrize("pushed", ["kind = 'm'", "id != 1", "s.id > 1"])
@pytest.mark.parametrize("varying", ["rand(7) < 0.5", "monotonically_increasing_id() < 25"])
def test_a_seeded_filter_sees_the_rows_of_sparks_reader(
    same_as_spark, numbers_last, pushed, varying
):
    query = read(numbers_last, where=f"{varying} AND {pushed}")
    outcome = same_as_spark(query, on_device=["GpuFilter"], on_spark=["FileScan"])
    assert outcome.rows


def test_a_seeded_filter_that_comes_last_leaves_the_scan_on_the_device(scanned, numbers_last):
    scanned(read(numbers_last, where="kind = 'm' AND rand(7) < 0.5"))


def test_a_seeded_filter_above_file_facts(same_as_spark, scanned, numbers_last):
    def query(where):
        rows = read(numbers_last, where=where)
        return lambda spark: rows(spark).select("id", "_metadata.file_name")

    seeded_first = query("rand(7) < 0.5 AND kind = 'm'")
    assert same_as_spark(seeded_first, on_device=["GpuProject"], on_spark=["FileScan"]).rows
    scanned(query("kind = 'm' AND rand(7) < 0.5"))
