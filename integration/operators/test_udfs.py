"""Compiled UDFs give what PySpark's workers give, which also answer the rows that they refuse."""

import datetime
import re

import pytest
from pyspark.sql import functions as f

from integration.harness import run_query

NOT_ADAPTIVE = {"spark.sql.adaptive.enabled": "false"}
ON_DEVICE = ["GpuPythonUdf"]


def rows(spark):
    return spark.range(0, 300, 1, 2).selectExpr(
        "id",
        "if(id % 11 = 0, NULL, int(id - 150)) AS n",
        "float(id / 7) AS x",
        "element_at(array('ab 1', ' Éa,b ', '中文', 'ß', '', '12', NULL), int(id % 7) + 1) AS s",
        "date_add(DATE '2023-12-25', int(id)) AS day",
        "array(id, NULL, 3) AS ids",
    )


def rows_run_by_python(outcome):
    plan = outcome.frame._jdf.queryExecution().executedPlan()
    while plan.nodeName() != "GpuPythonUdf":
        plan = plan.children().head()
    return plan.metrics().apply("sparkRows").value()


@pytest.mark.parametrize("arrow", [False, True], ids=["pickled", "arrow"])
def test_every_type(same_as_spark, arrow):
    def udf(returns, function):
        return f.udf(function, returns, useArrow=arrow)

    sizes, word = {1: "one", 2: "two"}, re.compile(r"[a-z]+")
    columns = [
        udf("string", lambda s: s and s.strip().upper())("s"),
        udf("string", lambda n: sizes.get(n and n % 3, "other"))("n"),
        udf("long", lambda n: n and (n << 70) % 1000 if n == 7 else n)("n"),
        udf("float", lambda x, n: round(x * 1.1, 2) if n else None)("x", f.col("n") + 1),
        udf("boolean", lambda s: s is None)("s"),
        udf("date", lambda day: day - datetime.timedelta(days=day.weekday()))("day"),
        udf("array<string>", lambda s: word.findall(s or ""))("s"),
        udf("a int, b string", lambda ids: (len(ids), str(ids[1])))("ids"),
        udf("int", lambda s: len(s))(udf("string", lambda n: f"{n}!")("n")),
    ]
    query = lambda spark: rows(spark).select(*(c.alias(f"c{at}") for at, c in enumerate(columns)))  # noqa: E731
    outcome = same_as_spark(query, NOT_ADAPTIVE, on_device=ON_DEVICE, ordered=True)
    assert 0 < rows_run_by_python(outcome) < 100


def test_a_result_of_another_type_is_converted_by_spark(same_as_spark):
    def mixed(n):
        return [n, 1.5, "x", True, None, 2**40][n % 6]

    def query(spark):
        types = "string", "int", "double", "boolean", "tinyint"
        return spark.range(12).select(
            *(f.udf(mixed, each, useArrow=False)("id").alias(each) for each in types)
        )

    same_as_spark(query, on_device=ON_DEVICE)


def test_an_error_is_pythons_own_and_comes_at_its_row(spark, same_as_spark):
    inverse = f.udf(lambda n: 1 / (n - 5000) if n % 2 == 0 else str(n), "string", useArrow=False)

    def query(spark):
        return spark.range(0, 6000, 1, 1).select(inverse("id"))

    assert "ZeroDivisionError" in str(run_query(spark, query, {"spark.gpu.fallback": "fail"}).error)
    same_as_spark(lambda spark: query(spark).limit(10), on_device=ON_DEVICE)


def test_a_lone_failing_row_past_a_limit_raises_nothing(same_as_spark):
    inverse = f.udf(lambda n: 1 / (n - 3000), "double", useArrow=False)
    same_as_spark(
        lambda spark: spark.range(0, 4000, 1, 1).select(inverse("id")).limit(2500), error=False
    )


def test_a_none_in_a_field_that_cannot_be_null(same_as_spark):
    pair = f.udf(lambda n: (n or None, n), "a long NOT NULL, b long", useArrow=False)
    same_as_spark(lambda spark: spark.range(3).select(pair("id")), on_device=ON_DEVICE)


def test_in_a_filter_and_as_a_key(same_as_spark):
    band = f.udf(lambda n: "none" if n is None else "low" if n < 0 else "high")
    is_even = f.udf(lambda n: n % 2 == 0, "boolean")
    same_as_spark(
        lambda spark: rows(spark).where(is_even("id")).groupBy(band("n")).count(),
        on_device=ON_DEVICE,
    )


def test_an_accumulator_counts_every_row(spark):
    total = spark.sparkContext.accumulator(0)
    counted = f.udf(lambda n: total.add(1) or n, "long")
    outcome = run_query(
        spark, lambda spark: spark.range(50).select(counted("id")), {"spark.gpu.fallback": "allow"}
    )
    assert (len(outcome.rows), total.value) == (50, 50)


def test_the_setting_turns_compiling_off(spark):
    def query(spark):
        return spark.range(5).select(f.udf(lambda n: n, "long")("id"))

    outcome = run_query(
        spark, query, {"spark.gpu.udf.compile": "false", "spark.gpu.fallback": "fail"}
    )
    assert "spark.gpu.udf.compile is off" in str(outcome.error)
