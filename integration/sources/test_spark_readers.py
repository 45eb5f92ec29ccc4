"""Spark reads these sources, and the device does the rest."""

import pytest

from integration.harness import run_query

STRICT = {"spark.gpu.fallback": "fail"}


def test_csv_with_semicolons_a_byte_order_mark_and_crlf(spark, sales, summarised, tmp_path):
    rows = [(*row[:2], row.item and f'"{row.item};"', *row[3:]) for row in sales.collect()]
    lines = [";".join("" if v is None else str(v) for v in row) for row in [sales.columns, *rows]]
    (tmp_path / "sales.csv").write_bytes("\r\n".join([*lines, ""]).encode("utf-8-sig"))
    frame = spark.read.csv(str(tmp_path), sales.schema, sep=";", header=True, mode="FAILFAST")
    frame.createOrReplaceTempView("exported")
    assert "é3;" in {row.item for row in summarised("exported", reader="FileScan").rows}


@pytest.mark.parametrize("format", ["json", "orc"])
def test_other_file_formats(spark, sales, summarised, tmp_path, format):
    sales.write.save(str(tmp_path / "sales"), format)
    spark.read.load(str(tmp_path / "sales"), format, sales.schema).createOrReplaceTempView("other")
    summarised("other", reader="FileScan")
    refusal = run_query(spark, "SELECT id FROM other", STRICT).error.message
    assert f"the file format {format} is not supported" in refusal.lower()


def test_jdbc(spark, sales, summarised):
    url = "jdbc:derby:memory:shop;create=true"
    sales.write.jdbc(url, "sales")
    reader = spark.read.option("pushDownPredicate", "false")
    reader.jdbc(url, "sales").createOrReplaceTempView("derby")
    summarised("derby", reader="Scan")


def test_a_cached_table(spark, sales, summarised, same_as_spark):
    filling = "CACHE TABLE kept AS SELECT * FROM sales WHERE id > 2"
    run_query(spark, filling, {"spark.gpu.enabled": "false"})
    summarised("kept", reader="Scan")
    same_as_spark("SELECT sum(price) FROM kept", STRICT, error=False)
    spark.sql("UNCACHE TABLE kept")
