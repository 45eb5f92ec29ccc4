"""Functions of dates."""

from spark_gpu.codegen.row import Row, Value, call, expression
from spark_gpu.plan.expression import Expression

_PARTS = {
    "Year": "civil_date({}).year",
    "Month": "civil_date({}).month",
    "DayOfMonth": "civil_date({}).day",
}


@expression(*_PARTS, takes={"date"})
def part(row: Row, node: Expression) -> Value:
    row.include("expressions/calendar.h")
    return row.strict(node, _PARTS[node.name].format)


@expression("DateAdd", "DateSub", "DateDiff", takes={"date", "byte", "short", "integer"})
def count_days(row: Row, node: Expression) -> Value:
    row.include("expressions/arithmetic.h")
    return row.strict(
        node, call("java_add<i32>" if node.name == "DateAdd" else "java_subtract<i32>")
    )
