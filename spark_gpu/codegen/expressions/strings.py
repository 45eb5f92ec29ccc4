"""Functions of strings. A result that is part of its operand is a view of the same bytes."""

from spark_gpu.codegen.row import Row, Value, call, expression
from spark_gpu.plan.expression import Expression

_SEARCHES = {"StartsWith": "starts_with", "EndsWith": "ends_with", "Contains": "contains_bytes"}


@expression(*_SEARCHES, takes={"string"})
def search(row: Row, node: Expression) -> Value:
    row.include("expressions/search.h")
    return row.strict(node, call(_SEARCHES[node.name]))


@expression("Substring", takes={"string", "integer"})
def substring(row: Row, node: Expression) -> Value:
    row.include("expressions/characters.h")
    return row.strict(node, call("substring"))


@expression("Length", "OctetLength", takes={"string", "binary"})
def length(row: Row, node: Expression) -> Value:
    if node.name == "OctetLength" or node.children[0].type.kind == "binary":
        return row.strict(node, "{}.size".format)
    row.include("expressions/characters.h")
    return row.strict(node, call("character_count"))
