"""The comparison that the other tests trust can tell things apart."""

from decimal import Decimal

import pytest

from integration.harness.compare import first_difference

NAN = float("nan")


@pytest.mark.parametrize("options", [{}, {"ordered": True}, {"tolerance": 1e-9}])
@pytest.mark.parametrize(
    "expected, actual",
    [
        ([(0.0,)], [(-0.0,)]),
        ([(NAN,)], [(None,)]),
        ([(NAN,)], [(1.0,)]),
        ([(1.0,)], [(1.001,)]),
        ([(Decimal("1.0"),)], [(Decimal("1.00"),)]),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)]),
        ([(), ()], [()]),
    ],
)
def test_different_rows_differ(expected, actual, options):
    assert first_difference(expected, actual, **options)
    assert not first_difference(expected, expected, **options)


def test_order_and_last_bits_count_unless_waived():
    rows = [("a", 0.3), ("b", NAN)]
    assert not first_difference(rows, rows[::-1])
    assert first_difference(rows, rows[::-1], ordered=True)
    assert first_difference(rows, [("b", NAN), ("a", 0.1 + 0.2)])
    assert not first_difference(rows, [("b", NAN), ("a", 0.1 + 0.2)], tolerance=1e-12)


def test_an_answer_that_only_the_plugin_gives_is_caught(same_as_spark):
    def query(spark):
        return spark.range(3 if spark.conf.get("spark.gpu.enabled") == "true" else 2)

    with pytest.raises(AssertionError, match="1 extra"):
        same_as_spark(query)


def test_a_missing_node_or_error_is_caught(same_as_spark):
    with pytest.raises(AssertionError, match="not in the plan"):
        same_as_spark("select id from range(3)", on_device=["GpuSort"])
    with pytest.raises(AssertionError, match="Spark gave rows"):
        same_as_spark("select id from range(3)", error=True)
