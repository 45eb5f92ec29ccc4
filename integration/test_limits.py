"""What is too large to compile stays on Spark, and what a user typed never becomes source."""

import pytest

from integration.harness import run_query
from spark_gpu.codegen.support import MAX_AGGREGATES, MAX_DEPTH, MAX_NODES


def nested(depth):
    return f"select {'hash(' * depth}id{')' * depth} from range(9)"


def columns(template, count):
    return f"select {', '.join(template.format(n) for n in range(count))} from range(9)"


TOO_LARGE = {
    f"nested more than {MAX_DEPTH} deep": nested(MAX_DEPTH),
    f"more than {MAX_NODES} expressions": columns("hash(id, {}, 1, 2, 3, 4, 5, 6, 7, 8)", 301),
    f"more than {MAX_AGGREGATES} aggregates": columns("max(id + {})", MAX_AGGREGATES + 1),
}


@pytest.mark.parametrize("reason", TOO_LARGE)
def test_too_large_an_operator_stays_on_spark(spark, same_as_spark, reason):
    same_as_spark(TOO_LARGE[reason], {"spark.gpu.fallback": "allow"}, error=False)
    refused = run_query(spark, TOO_LARGE[reason], {"spark.gpu.fallback": "fail"})
    assert reason in refused.error.message


@pytest.mark.parametrize(
    "version, warns", [("3.5.10", 0), ("4.3.9", 0), ("4.10.0", 1), ("5.0.0", 1)]
)
def test_a_newer_spark_gets_a_warning(spark, version, warns):
    assert (
        spark._jvm.org.apache.spark.sql.sparkgpu.SparkRelease.warning(version).isDefined() == warns
    )


def test_the_deepest_expression_that_is_allowed_runs(same_as_spark):
    same_as_spark(nested(MAX_DEPTH - 1), error=False)


def test_names_and_literals_that_are_cpp_change_nothing(same_as_spark):
    code = '*/ "); }\n#error $(exit 1) \\\\'
    query = f"""
        select `{code}`, count(*) from (
            select concat(id % 3, '{code}') `{code}`, named_struct('{code}', id) box from range(9))
        where `{code}` like '%"); %' and box is not null group by 1
    """
    assert len(same_as_spark(query, error=False).rows) == 3
