"""Spark reads these sources, and the device does the rest."""

from integration.harness import run_query

STRICT = {"spark.gpu.fallback": "fail"}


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
