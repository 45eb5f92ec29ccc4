"""More than a 32-bit offset or index can name, in one task. `make test-soak` runs this."""

from integration.harness import run_query, same_as_spark


def test_over_2_gib_of_strings_from_one_batch(spark):
    query = """
        select count(*), sum(octet_length(text)), sum(crc32(text)) from (
            select /*+ repartition(1, text) */ text from (
                select concat(repeat(repeat(string(id % 10), 1024), 1024), id) text
                from range(0, 2100, 1, 1)))
    """
    [(_, size, _)] = same_as_spark(spark, query, error=False).rows
    assert size > 2**31


def test_over_two_billion_rows(spark):
    """Spark would take minutes to count them."""
    rows = 2**31 + 99
    query = f"select count(*), max(id) from range(0, {rows}, 1, 1) where id != 7"
    outcome = run_query(spark, query, {"spark.gpu.fallback": "fail"})
    assert outcome.rows == [(rows - 1, rows - 1)]
    assert "GpuHashAggregate" in outcome.plan
