"""Dates and timestamps, against Python's calendar."""

import datetime
from random import Random

import pytest

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.expressions.time_zones import offset_seconds
from spark_gpu.plan.types import INTEGER, LONG
from tests.support.plans import call
from tests.support.projection import DATE, TIMESTAMP, TIMESTAMP_NTZ, Projection, fitted, wrapped

EPOCH = datetime.date(1970, 1, 1)
CYCLE = 146_097
"""The days in which the calendar repeats: 400 years."""
SECOND, DAY, OFFSET = 10**6, 86_400 * 10**6, -12_600 * 10**6


def in_first_cycle(days):
    return EPOCH + datetime.timedelta(days % CYCLE)


def test_dates_and_timestamps(device):
    projection = Projection(Random(1), rows=2000)
    date, number, time = map(projection.column, (DATE, INTEGER, TIMESTAMP))
    for name, function in {
        "Year": lambda days: in_first_cycle(days).year + days // CYCLE * 400,
        "Month": lambda days: in_first_cycle(days).month,
        "DayOfMonth": lambda days: in_first_cycle(days).day,
    }.items():
        projection.expect(call(name, INTEGER, date), function)
    projection.expect(call("DateAdd", DATE, date, number), lambda a, b: wrapped(a + b, DATE))
    projection.expect(call("DateSub", DATE, date, number), lambda a, b: wrapped(a - b, DATE))

    for column, type, function in [
        (time, DATE, lambda micros: (micros + OFFSET) // DAY),
        (time, TIMESTAMP_NTZ, lambda micros: fitted(micros + OFFSET, LONG)),
        (time, INTEGER, lambda micros: fitted(micros // SECOND, INTEGER)),
        (date, TIMESTAMP, lambda days: fitted(days * DAY - OFFSET, LONG)),
        (projection.column(LONG), TIMESTAMP, lambda s: max(-(2**63), min(s * SECOND, 2**63 - 1))),
    ]:
        projection.expect(call("Cast", type, column, evalMode="TRY", timeZoneId="-03:30"), function)
    projection.check(device)


def test_fixed_time_zones():
    zones = ["UTC", "Etc/UTC", "Z", "+8", "GMT+05:45", "UTC-0330", "-01:02:03", "Etc/GMT+5"]
    assert list(map(offset_seconds, zones)) == [0, 0, 0, 28_800, 20_700, -12_600, -3723, -18_000]
    with pytest.raises(Unsupported, match="Europe/London"):
        offset_seconds("Europe/London")
