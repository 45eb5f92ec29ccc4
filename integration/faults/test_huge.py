"""More than a 32-bit offset or index can name, in one task."""

from integration.harness import same_as_spark


def test_over_2_gib_of_strings_from_one_batch(spark):
    query = """
        select count(*), sum(octet_length(text)), max(substr(binary(text), -4)) from (
            select /*+ repartition(1, text) */ text from (
                select concat(repeat(repeat(string(id % 10), 1024), 1024), id) text
                from range(0, 2100, 1, 1)))
    """
    [(_, size, _)] = same_as_spark(spark, query, error=False).rows
    assert size > 2**31


def test_over_two_billion_rows(spark):
    query = f"select count(*), max(id) from range(0, {2**31 + 99}, 1, 1) where id != 7"
    [(rows, _)] = same_as_spark(spark, query, error=False).rows
    assert rows > 2**31
