"""Random queries against Spark. SPARK_GPU_SEEDS, such as `100:5000`, chooses which."""

import os

import pytest

from integration.harness import run_query
from integration.harness.compare import first_difference
from integration.sql.random_queries import QueryMaker

FIRST, END = map(int, os.environ.get("SPARK_GPU_SEEDS", "0:30").split(":"))


@pytest.fixture(scope="module", autouse=True)
def tables(random_table):
    for seed, name in enumerate(["lefts", "rights"]):
        random_table(name, rows=60, seed=seed, distinct=30, files=1)


@pytest.mark.parametrize("seed", range(FIRST, END))
def test_random_query(spark, seed):
    query = QueryMaker(seed).query()
    conf = {
        "spark.sql.ansi.enabled": str(seed % 3 == 0).lower(),
        "spark.sql.adaptive.enabled": str(seed % 2 == 0).lower(),
        "spark.sql.session.timeZone": "America/Sao_Paulo" if seed % 5 == 0 else "UTC",
        "spark.gpu.fallback": "fail",
    }
    expected = run_query(spark, query, conf | {"spark.gpu.enabled": "false"})
    actual = run_query(spark, query, conf | {"spark.gpu.enabled": "true"})
    # Where several rows fail, which error comes first depends on their order.
    assert bool(actual.error) == bool(expected.error), f"{query}\n{expected.error}\n{actual.error}"
    if expected.error:
        assert actual.error.condition, f"{query}\n{actual.error}"
    else:
        assert not first_difference(expected.rows, actual.rows), query
