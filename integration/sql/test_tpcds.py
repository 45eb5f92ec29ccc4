"""The queries of TPC-DS, wholly on the device, against Spark.

SPARK_GPU_TPCDS_SCALE sets the scale. SPARK_GPU_TPCDS_QUERIES is `all`, or a list such as `5,67`.
"""

import os
import re
import warnings
from collections import Counter

import pytest

from benchmarks import tpcds_data
from integration.harness import plan_nodes, run_query
from integration.harness.compare import first_difference

SCALE = os.environ.get("SPARK_GPU_TPCDS_SCALE", "0.05")
CHOSEN = os.environ.get("SPARK_GPU_TPCDS_QUERIES", "28,51,86,98")
QUERIES = tpcds_data.QUERIES if CHOSEN == "all" else [int(each) for each in CHOSEN.split(",")]
ON_SPARK = {"spark.gpu.enabled": "false"}
ON_DEVICE = {"spark.gpu.enabled": "true", "spark.gpu.fallback": "fail"}
DIGITS = 10
"""To which sums of floats must agree."""


@pytest.fixture(scope="module")
def session(spark):
    """Its own, since TPC-H has a table of the same name."""
    session = spark.newSession()
    tpcds_data.register(session, SCALE)
    return session


def sparks_rows(spark, query):
    outcome = run_query(spark, query, ON_SPARK)
    assert not outcome.error, outcome.error.message
    return outcome.rows


@pytest.mark.parametrize("number", QUERIES, ids="q{}".format)
def test_query(session, number):
    for query in tpcds_data.statements(number):
        actual = run_query(session, query, ON_DEVICE)
        assert not actual.error, actual.error.message
        # Adaptive execution drops a plan once it finds the answer empty.
        nodes = plan_nodes(actual.plan)
        assert any(name.startswith(("Gpu", "EmptyRelation")) for name in nodes), actual.plan

        expected = sparks_rows(session, query)
        if difference := first_difference(expected, actual.rows, True, 10**-DIGITS):
            assert len(actual.rows) == len(expected), difference
            groups = tied_groups(session, query, len(actual.frame.columns))
            assert follows(groups, actual.rows), f"{difference}\n{actual.plan}"
            note = f"q{number} differs from Spark only among rows that its ORDER BY leaves tied"
            warnings.warn(note, stacklevel=1)


def tied_groups(spark, query, columns):
    """Spark's rows without the LIMIT, in groups that the query's order does not tell apart.

    The ties are broken once upwards and once downwards. A group ends where both ways have
    given the same rows.
    """
    unlimited = re.sub(r"\blimit\s+\d+$", "", query, flags=re.IGNORECASE)
    # Only the outermost clause starts a line.
    joint = "," if re.search(r"^order by", unlimited, re.IGNORECASE | re.MULTILINE) else "ORDER BY"

    def broken(direction):
        keys = ", ".join(f"{column + 1} {direction}" for column in range(columns))
        return map(rounded, sparks_rows(spark, f"{unlimited} {joint} {keys}"))

    upwards, downwards = Counter(), Counter()
    for one, other in zip(broken("ASC"), broken("DESC"), strict=True):
        upwards[one] += 1
        downwards[other] += 1
        if upwards == downwards:
            yield upwards
            upwards, downwards = Counter(), Counter()
    assert not upwards, "Spark's two answers hold different rows"


def follows(groups, rows):
    """Whether the rows are the first groups, each in any order, and then part of the next."""
    start = 0
    for group in groups:
        if start >= len(rows):
            break
        if not Counter(map(rounded, rows[start : start + group.total()])) <= group:
            return False
        start += group.total()
    return start >= len(rows)


def rounded(row):
    return tuple(f"{value:.{DIGITS}g}" if isinstance(value, float) else value for value in row)


def test_only_tied_rows_may_change_places(spark):
    query = "SELECT id DIV 2 AS pair, id FROM range(6)\norder by pair\nLIMIT 3"
    groups = list(tied_groups(spark, query, 2))
    assert follows(groups, [(0, 1), (0, 0), (1, 3)])
    assert not follows(groups, [(0, 0), (1, 2), (0, 1)])
    assert not follows(groups, [(0, 0), (0, 0), (1, 2)])
    assert not follows(groups, [(0, 0), (0, 1), (2, 4)])
