"""Random queries against Spark. SPARK_GPU_SEEDS, such as `100:5000`, chooses which."""

import os
import re
import warnings
from functools import partial

import pytest

from integration.harness import plan_nodes, run_query
from integration.harness.compare import first_difference
from integration.sql.random_queries import QueryMaker

FIRST, END = map(int, os.environ.get("SPARK_GPU_SEEDS", "0:30").split(":"))
# Casts between some types have no exact form on the device. Anything else must run there.
REFUSALS = ["may round in Spark", "depends on the Java version"]
ONCE_DIFFERED = [1401, 4646, 4650]
NO_WORK = "EmptyRelation", "LocalTableScan"


@pytest.fixture(scope="module", autouse=True)
def tables(random_table):
    for seed, name in enumerate(["lefts", "rights"]):
        random_table(name, rows=60, seed=seed, distinct=30, files=1)


def collectable(query, spark):
    """Python cannot hold a timestamp of the year 0."""
    frame = spark.sql(query)
    frame = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    return frame.selectExpr(
        *(f"unix_micros({name})" if type == "timestamp" else name for name, type in frame.dtypes)
    )


@pytest.mark.parametrize("seed", sorted({*range(FIRST, END), *ONCE_DIFFERED}))
def test_random_query(spark, seed):
    query = QueryMaker(seed).query()
    conf = {
        "spark.sql.ansi.enabled": str(seed % 3 == 0).lower(),
        "spark.sql.adaptive.enabled": str(seed % 2 == 0).lower(),
        "spark.sql.session.timeZone": "America/Sao_Paulo" if seed % 5 == 0 else "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    frame = partial(collectable, query)
    expected = run_query(spark, frame, conf | {"spark.gpu.enabled": "false"})
    actual = run_query(spark, frame, conf | {"spark.gpu.fallback": "fail"})
    if actual.error and "stays on Spark" in actual.error.message:
        assert any(reason in actual.error.message for reason in REFUSALS), actual.error.message
        warnings.warn("a part of the query stays on Spark", stacklevel=1)
        actual = run_query(spark, frame, conf)

    report = f"{query}\nSpark: {expected.error}\nplugin: {actual.error}"
    assert bool(actual.error) == bool(expected.error), report
    if not expected.error:
        difference = first_difference(expected.rows, actual.rows)
        assert not difference, f"{query}\n{difference}"
        # Spark drops a plan, before or while it runs, once it finds the answer empty or constant.
        nodes = plan_nodes(actual.plan)
        assert any(name.startswith(("Gpu", *NO_WORK)) for name in nodes), actual.plan
    elif re.search(r"JOIN|GROUP BY|OVER", query):
        # Where several rows fail, which error comes first depends on their order.
        assert "spark-gpu" not in actual.error.message, report
    else:
        assert actual.error == expected.error, report
