"""Functions of dates and timestamps."""

from base64 import b64decode

from spark_gpu.codegen.declarations import ANY, Unsupported
from spark_gpu.codegen.expressions.casts import narrow_exactly
from spark_gpu.codegen.expressions.time_zones import TIMESTAMPS, zone_offset
from spark_gpu.codegen.row import Row, Value, call, expression
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import LONG

_OF_DATE = {
    "Year": "civil_date({0}).year",
    "Quarter": "(civil_date({0}).month + 2) / 3",
    "Month": "civil_date({0}).month",
    "DayOfMonth": "civil_date({0}).day",
    "DayOfYear": "{0} - period_start({0}, 12) + 1",
    "DayOfWeek": "(weekday({0}) + 1) % 7 + 1",
    "WeekDay": "weekday({0})",
    "LastDay": "month_end({0})",
}
_OF_SECOND_OF_DAY = {"Hour": "/ 3600", "Minute": "/ 60 % 60", "Second": "% 60"}
_PERIOD_MONTHS = {"MONTH": 1, "MON": 1, "MM": 1, "QUARTER": 3, "YEAR": 12, "YYYY": 12, "YY": 12}


@expression(*_OF_DATE, takes={"date"})
def of_date(row: Row, node: Expression) -> Value:
    row.include("expressions/calendar.h")
    return row.strict(node, _OF_DATE[node.name].format)


@expression(*_OF_SECOND_OF_DAY, takes=TIMESTAMPS, fields={"timeZoneId": ANY})
def of_time(row: Row, node: Expression) -> Value:
    row.include("expressions/calendar.h")
    offset = zone_offset(row, node, node.children[0].type)
    return row.strict(node, f"second_of_day({{}}, {offset}) {_OF_SECOND_OF_DAY[node.name]}".format)


@expression("UnixDate", takes={"date"})
@expression("DateFromUnixDate", takes={"integer"})
@expression("UnixMicros", takes={"timestamp"})
@expression("MicrosToTimestamp", takes={"byte", "short", "integer", "long"})
def as_stored(row: Row, node: Expression) -> Value:
    return row.strict(node, str)


@expression("DateAdd", "DateSub", "DateDiff", takes={"date", "byte", "short", "integer"})
def count_days(row: Row, node: Expression) -> Value:
    row.include("expressions/arithmetic.h")
    verb = "add" if node.name == "DateAdd" else "subtract"
    return row.strict(node, call(f"java_{verb}<i32>"))


@expression("AddMonths", takes={"date", "integer"})
def add_months(row: Row, node: Expression) -> Value:
    row.include("expressions/calendar.h")
    day = row.apply(LONG, row.operands(node.children), call("add_months"))
    return narrow_exactly(row, day, node.type, raises=True)


@expression("TruncDate", takes={"date", "string"})
def truncate_date(row: Row, node: Expression) -> Value:
    date, unit = node.children
    if unit.name != "Literal":
        raise Unsupported("trunc is supported only with a constant unit")
    period = b64decode(unit.fields["value"] or "").decode(errors="replace").upper()
    if period != "WEEK" and period not in _PERIOD_MONTHS:
        return row.variable(node.type)
    row.include("expressions/calendar.h")
    value = row.evaluate(date)
    if period == "WEEK":
        return row.apply(node.type, [value], call("week_start"))
    start = row.apply(LONG, [value], f"period_start({{}}, {_PERIOD_MONTHS[period]})".format)
    # Before the first date, a quarter's start is an error to Spark, and the others wrap around.
    if period == "QUARTER":
        return narrow_exactly(row, start, node.type, raises=True)
    return row.apply(node.type, [start], str)
