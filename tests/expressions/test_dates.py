"""Dates and timestamps, against Python's calendar."""

import calendar
import datetime
from random import Random

from spark_gpu.plan.types import INTEGER, LONG, STRING
from tests.support.plans import call
from tests.support.projection import DATE, TIMESTAMP, TIMESTAMP_NTZ, Projection, fitted, wrapped
from tests.support.tables import literal

EPOCH = datetime.date(1970, 1, 1)
CYCLE = 146_097
"""The days in which the calendar repeats: 400 years."""
SECOND, DAY, OFFSET = 10**6, 86_400 * 10**6, -12_600 * 10**6


def in_first_cycle(days):
    return EPOCH + datetime.timedelta(days % CYCLE)


def add_months(days, months, day=None):
    date = in_first_cycle(days)
    year, month = divmod(12 * date.year + date.month - 1 + months, 12)
    day = min(day or date.day, calendar.monthrange(year, month + 1)[1])
    return (datetime.date(year, month + 1, day) - EPOCH).days


def test_dates_and_timestamps(device):
    projection = Projection(Random(1), rows=800)
    date, number, time = map(projection.column, (DATE, INTEGER, TIMESTAMP))
    for name, function in {
        "Year": lambda days: in_first_cycle(days).year + days // CYCLE * 400,
        "Month": lambda days: in_first_cycle(days).month,
        "DayOfMonth": lambda days: in_first_cycle(days).day,
        "Quarter": lambda days: (in_first_cycle(days).month + 2) // 3,
        "DayOfYear": lambda days: in_first_cycle(days).timetuple().tm_yday,
        "DayOfWeek": lambda days: in_first_cycle(days).isoweekday() % 7 + 1,
        "UnixDate": int,
    }.items():
        projection.expect(call(name, INTEGER, date), function)
    recent = projection.column(DATE, lambda random: random.randrange(CYCLE))
    months = projection.column(INTEGER, lambda random: random.randint(-30, 30))
    projection.expect(call("AddMonths", DATE, recent, months), add_months)
    projection.expect(call("LastDay", DATE, recent), lambda days: add_months(days, 0, day=31))
    for unit, function in {
        b"mon": lambda days: add_months(days, 0, day=1),
        b"QUARTER": lambda days: add_months(days, -((in_first_cycle(days).month - 1) % 3), day=1),
        b"week": lambda days: days - in_first_cycle(days).weekday(),
    }.items():
        projection.expect(call("TruncDate", DATE, recent, literal(STRING, unit)), function)
    hour = call("Hour", INTEGER, time, timeZoneId="-03:30")
    projection.expect(hour, lambda micros: (micros + OFFSET) % DAY // (3600 * SECOND))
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
